import { isId } from "../../store/ids.js";
import type { Workflow } from "../services/workflows.js";

/** The one tool that is no workflow. */
export const RESULT_TOOL = "stepgraph_get_result";

/** Narrower than MCP's rule, since clients hand the name on to model providers. */
const PLAIN_NAME = /^[A-Za-z_][\w-]{0,63}$/;
const ID_DIGITS = 25;
const ID_SUFFIX = /_([\da-z]{25})$/;
/** Clients put the server's name in front, and the whole must fit in 64 characters. */
const MAX_WORDS_LENGTH = 22;

/** A workflow's key, less the `.json` of one that `serve` loaded, if that will do as a name. */
export function shortNameOf({ key }: Workflow): string | undefined {
  const name = key?.replace(/\.json$/, "");
  return name !== undefined && isUsableKey(name) ? name : undefined;
}

/** The start of a workflow's title, and its id in base 36. */
export function longNameOf({ id }: Workflow, title: string): string {
  const words = title
    .normalize("NFKD")
    .replaceAll(/\p{M}/gu, "")
    .toLowerCase()
    .replaceAll(/[^a-z\d]+/g, "_");
  const start =
    words
      .replace(/^[_\d]+/, "")
      .slice(0, MAX_WORDS_LENGTH)
      .replace(/_$/, "") || "workflow";
  return `${start}_${BigInt(`0x${id.replaceAll("-", "")}`)
    .toString(36)
    .padStart(ID_DIGITS, "0")}`;
}

/** The ids or keys that a name may stand for, best first. A long name's words are not read, so it outlasts its title. */
export function workflowsNamedBy(name: string): string[] {
  const id = idIn(name);
  if (id !== undefined) return [id];
  return isUsableKey(name) ? [name, `${name}.json`] : [];
}

function isUsableKey(key: string): boolean {
  return PLAIN_NAME.test(key) && key !== RESULT_TOOL && idIn(key) === undefined && !isId(key);
}

function idIn(name: string): string | undefined {
  const digits = ID_SUFFIX.exec(name)?.[1];
  if (digits === undefined) return undefined;
  const number = [...digits].reduce((sum, digit) => sum * 36n + BigInt(Number.parseInt(digit, 36)), 0n);
  const id = number
    .toString(16)
    .padStart(32, "0")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return isId(id) ? id : undefined;
}
