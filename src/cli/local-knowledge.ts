import type { Knowledge } from "../graph/knowledge.js";
import type { Models } from "../graph/models.js";
import type { Settings } from "../library/settings.js";

export function localKnowledge(_settings: Settings, _models: Models): Knowledge {
  return { search: () => Promise.reject(new Error("Not built yet.")) };
}
