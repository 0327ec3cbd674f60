import type { Findings, Knowledge } from "../graph/knowledge.js";
import type { Models } from "../graph/models.js";
import type { Settings } from "../library/settings.js";

/** `folder` is the workflow file's. Nothing is loaded until a node searches. */
export function localKnowledge(settings: Settings, models: Models, folder: string): Knowledge {
  let opening: Promise<Knowledge> | undefined;
  return {
    async search(query, signal): Promise<Findings> {
      opening ??= import("./local-bases.js").then(({ LocalBases }) => new LocalBases(settings, models, folder));
      return (await opening).search(query, signal);
    },
  };
}
