import type { JsonObject } from "../values/json.js";

/** What a model is told of a tool. */
export type ToolSpec = {
  name: string;
  description: string;
  /** JSON Schema of its arguments, which are an object. */
  parameters: JsonObject;
};
