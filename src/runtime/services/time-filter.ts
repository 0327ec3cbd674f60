import { StepgraphError } from "../../errors/stepgraph-error.js";
import { instant } from "../../values/instant.js";

/** One end of a filter's range of times, from ISO 8601 text to milliseconds since 1970. */
export function timeOf<Name extends string>(filter: { [Key in Name]?: string | null }, name: Name): number | undefined {
  const text = filter[name];
  if (text === undefined || text === null) return undefined;
  if (instant.safeParse(text).success) return Date.parse(text);
  const message = `\`${name}\` must be a date, or a time with its zone, such as 2030-01-31 or 2030-01-31T09:30:00Z.`;
  throw new StepgraphError("BAD_USER_INPUT", message);
}
