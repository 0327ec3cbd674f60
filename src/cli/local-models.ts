import type { Files } from "../graph/files.js";
import type { Models } from "../graph/models.js";
import type { Settings } from "../library/settings.js";

export function localModels(_settings: Settings, _files: Files): Models {
  const unbuilt = (): Promise<never> => Promise.reject(new Error("Not built yet."));
  return { chat: unbuilt, embed: unbuilt };
}
