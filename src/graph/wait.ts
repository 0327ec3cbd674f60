import type { Json, JsonObject } from "../values/json.js";

/** Something outside its execution that a node waits for. It is stored, so waiting holds no memory. */
export type Wait = Question | AwaitedEvent | AwaitedChild;

export type Question = {
  kind: "question";
  prompt: string;
  /** JSON Schema of the answer. */
  answerSchema: JsonObject;
  /** Whatever the node needs to judge an answer. */
  form: Json;
  /** Who may answer, by their ids as actors. Without it, anyone who may answer questions at all. */
  answerers?: string[];
  /** The node's output gets the key `ANSWERED_BY`. */
  showsAnswerer?: true;
};

export const ANSWERED_BY = "$answeredBy";

export type AwaitedEvent = { kind: "event"; key: string };

export type AwaitedChild = {
  kind: "child";
  executionId: string;
  /** The id or key by which its workflow was named. A key may later move to another. */
  named?: string;
};

/** What a node makes of what it waited for. */
export interface Resumption {
  output: Json;
  /** For a branching node. */
  port?: string;
}

export const MAX_EVENT_KEY_LENGTH = 1000;

/** The payload of a wait for a child. */
export type ChildOutcome = {
  executionId: string;
  status: "SUCCEEDED" | "FAILED" | "STOPPED";
  output: Json;
  error: { code: string; message: string; nodeId: string | null } | null;
};
