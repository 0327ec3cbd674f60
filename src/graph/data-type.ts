export const DATA_TYPES = ["any", "string", "number", "boolean", "object", "array", "file", "table"] as const;

export type DataType = (typeof DATA_TYPES)[number];

const CONVERTS_TO: Record<DataType, readonly DataType[]> = {
  any: DATA_TYPES,
  string: ["number", "boolean", "object", "array"],
  number: ["string"],
  boolean: ["string"],
  object: [],
  array: ["table"],
  file: [],
  table: ["array"],
};

/** Whether a wire may carry a value of one type into a port of another. */
export function canWire(from: DataType, to: DataType): boolean {
  return from === to || to === "any" || CONVERTS_TO[from].includes(to);
}
