import type { ExecutionState } from "../../engine/state.js";
import { NO_SECRETS } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import type { Files } from "../../graph/files.js";
import type { Limits } from "../../values/limits.js";
import type { NodeServices, Surroundings } from "../run/surroundings.js";

/** What a forecast's nodes get. They may read stored files; whatever would leave a trace is refused, and counted. */
export class SealedSurroundings implements Surroundings {
  readonly parent = null;
  readonly secrets = NO_SECRETS;
  readonly masker = undefined;
  readonly services: NodeServices;
  refusals = 0;

  constructor(
    readonly state: ExecutionState,
    readonly tenant: string,
    limits: Limits,
    files: Files,
  ) {
    const refuse = (): never => {
      this.refusals++;
      throw new NodeError("node.error", "A forecast makes no side effect.");
    };
    const reject = async (): Promise<never> => refuse();
    this.services = {
      limits,
      httpOf: () => ({ request: reject, fetch: reject }),
      modelsOf: () => ({ chat: reject, embed: reject }),
      knowledgeOf: () => ({ search: reject }),
      filesOf: () => ({ read: (file) => files.read(file), write: reject }),
      get rateLimiter(): never {
        return refuse();
      },
      outside: { startChild: reject, planOf: reject, mayHaveCome: refuse, lookUp: reject, abandon: refuse },
    };
  }
}
