import type { ExecutionState } from "../../engine/state.js";
import { NodeError } from "../../errors/node-error.js";
import type { Limits } from "../../values/limits.js";
import { memoryFiles, memorySlots } from "../local/memory-stores.js";
import type { Surroundings } from "../run/surroundings.js";
import { filesOf } from "../services/files.js";
import { RateLimiter } from "../services/rate-limiter.js";
import { MASK, type RecordedTest } from "./format.js";

async function refuse(): Promise<never> {
  throw new NodeError("node.error", 'A test makes no calls. Give the node\'s type "sideEffects: true".');
}

/** What the nodes that really run in a test are given: the recorded files, masks for secrets, and no way out. */
export async function offlineSurroundings(
  state: ExecutionState,
  test: RecordedTest,
  limits: Limits,
): Promise<Surroundings> {
  const bytes = memoryFiles();
  for (const [digest, file] of Object.entries(test.files)) {
    await bytes.put("", digest, "text" in file ? Buffer.from(file.text) : Buffer.from(file.base64, "base64"));
  }
  const files = filesOf(bytes, "", limits);
  return {
    state,
    tenant: "",
    parent: null,
    secrets: new Map(state.plan.secrets.map((name) => [name, MASK])),
    masker: undefined,
    services: {
      limits,
      httpOf: () => ({ request: refuse, fetch: refuse }),
      modelsOf: () => ({ chat: refuse, embed: refuse }),
      knowledgeOf: () => ({ search: refuse }),
      filesOf: () => files,
      rateLimiter: new RateLimiter(memorySlots()),
      outside: { startChild: refuse, planOf: refuse, mayHaveCome: () => false, lookUp: refuse, abandon: () => {} },
    },
  };
}
