import { fillText } from "./evaluate.js";
import { charge } from "./operations/budget.js";
import type { Insertion, ParsedText } from "./parse.js";
import { explain, invalid } from "./refusal.js";
import type { ExpressionScope } from "./scope.js";

/** What the template's own text goes on with after a value, should that value land before the path. */
type Sequel = "user" | "host" | "end";

/** As lenient as the URL standard, which takes any slashes or backslashes, or none, after "https:". */
const SCHEME = /^\s*[a-z][a-z\d+.-]*:[/\\]*/i;
const END_OF_HOST = /[/\\?#]/;
const LABELS = /^[\p{L}\p{M}\p{N}_.-]*$/u;
const HOST_AND_PORT = /^(?:[\p{L}\p{M}\p{N}_.-]+|\[[\da-f:.]+\])(?::\d+)?$/iu;
const DOT_SEGMENT = /^(?:\.|%2e){1,2}$/i;
/** A name in DNS has at most 253 characters. */
const LONGEST_HOST = 300;

/** Gives the function that fills in a URL. Its refusals never quote a value, which may be a secret. */
export function urlFiller(parsed: ParsedText): (scope: ExpressionScope) => string {
  const sequels = sequelsOf(parsed.insertions);
  const startsWithValue = parsed.head.trim() === "";
  return (scope) => {
    const encodedAt = new Map<number, Insertion>();
    const url = fillText(parsed, scope, (value, index, before) => {
      if (index === 0 && startsWithValue) return value;
      const authority = encodedAt.size > 0 ? undefined : unfinishedAuthority(before);
      if (authority === undefined) {
        encodedAt.set(before.length, parsed.insertions[index] as Insertion);
        return encode(value);
      }
      if (sequels[index] === "user") return encode(value);
      checkHostValue(value, authority, sequels[index] as Sequel);
      return value;
    });
    checkSegments(url, encodedAt);
    return url;
  };
}

function sequelsOf(insertions: readonly Insertion[]): Sequel[] {
  let later: Sequel = "end";
  const reversed = insertions.toReversed().map(({ after }) => {
    const [authority = ""] = after.split(END_OF_HOST, 1);
    const [name = ""] = authority.split(":", 1);
    if (authority.includes("@") || (authority === after && later === "user")) later = "user";
    else if (/[\p{L}\p{N}]/u.test(name)) later = "host";
    else if (name !== after) later = "end";
    return later;
  });
  return reversed.reverse();
}

/** The host and port so far: null while the scheme is unfinished, and undefined once the path has begun. */
function unfinishedAuthority(before: string): string | null | undefined {
  charge(before.length);
  const url = before.replace(/[\t\n\r]/g, "");
  const scheme = SCHEME.exec(url)?.[0] ?? "";
  const rest = url.slice(scheme.length);
  if (END_OF_HOST.test(rest)) return undefined;
  return scheme === "" ? null : rest.slice(rest.lastIndexOf("@") + 1);
}

function checkHostValue(value: string, authority: string | null, sequel: Sequel): void {
  const [allowed, reason] = hostRule(authority, sequel);
  if (value.length <= LONGEST_HOST && allowed.test(value)) return;
  throw invalid(
    `the value would change which host the URL names: ${reason}. To choose more of the URL, ` +
      "start it with the value, as in {{ base }}/users, or make it one expression, as in {{ base + path }}.",
  );
}

function hostRule(authority: string | null, sequel: Sequel): [allowed: RegExp, reason: string] {
  const labels = 'only letters, digits, "-", "_" and "." can stand there';
  if (authority === null) return [/^[a-z]*$/i, 'only letters can stand before "://"'];
  if (authority.endsWith(":")) return [/^\d+$/, "only the digits of a port can stand there"];
  if (sequel === "host") return [LABELS, labels];
  // An empty host would make the first segment of the path the host.
  if (authority === "") return [HOST_AND_PORT, "only a host, with or without a port, can stand there"];
  if (authority.endsWith(".")) return [LABELS, labels];
  if (/[-_]$/.test(authority)) return [/^[\p{L}\p{M}\p{N}_-]*$/u, 'only letters, digits, "-" and "_" can stand there'];
  return [/^$/, 'the host needs a "/" after it, in the template itself'];
}

function encode(value: string): string {
  charge(10 + value.length * 3);
  return encodeURIComponent(value.toWellFormed());
}

/** No encoding protects "." and "..": every URL parser resolves `%2e%2e` too. */
function checkSegments(url: string, encodedAt: ReadonlyMap<number, Insertion>): void {
  if (encodedAt.size === 0) return;
  const [path = ""] = url.split(/[?#]/, 1);
  const separator = /[/\\]|$/g;
  let end = -1;
  for (const [position, { source }] of encodedAt) {
    if (position > path.length) return;
    if (position <= end) continue;
    let start = position;
    while (start > 0 && path[start - 1] !== "/" && path[start - 1] !== "\\") start--;
    separator.lastIndex = position;
    end = separator.exec(path)?.index ?? path.length;
    if (DOT_SEGMENT.test(path.slice(start, end).replace(/[\0- ]/g, ""))) {
      const reason = 'the value makes a segment of the path "." or "..", which would lead to another path.';
      throw explain(invalid(reason), source);
    }
  }
}
