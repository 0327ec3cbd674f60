// The functions here run inside QuickJS, from their source text, so each may use nothing outside itself.

/** Gives `console` its usual methods. One call is one entry of the log. */
export function installConsole(print: (text: string) => void, maxPrints: number, maxLength: number): void {
  let prints = 0;
  const spell = (_key: string, part: unknown): unknown => {
    if (part instanceof Map || part instanceof Set) return [...part];
    return typeof part === "bigint" || part instanceof Error || part instanceof RegExp ? String(part) : part;
  };
  const show = (value: unknown): string => {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return JSON.stringify(value, spell);
    } catch {
      return Object.prototype.toString.call(value);
    }
  };
  const log = (...values: unknown[]): void => {
    if (prints++ >= maxPrints) return;
    let [first, ...rest] = values;
    if (typeof first === "string")
      first = first.replace(/%[sdifoOj]/g, (mark) => (rest.length ? show(rest.shift()) : mark));
    print((values.length ? [first, ...rest] : []).map(show).join(" ").slice(0, maxLength));
  };
  Object.assign(globalThis, { console: { log, info: log, warn: log, error: log, debug: log, dir: log, table: log } });
}

/** Gives JSON text, or what is wrong with the value and where. `JSON.stringify` alone would drop or change that. */
export function encode(root: unknown, maxDepth: number): string | { problem: string } {
  const path: (string | number)[] = [];
  let problem: string | undefined;
  const refuse = (what: string, steps = path): never => {
    const place = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
    problem = `result${place} ${what}.`;
    throw new TypeError(problem);
  };
  const copyPart = (step: string | number, part: unknown): unknown => {
    path.push(step);
    const copied = copy(part);
    path.pop();
    return copied;
  };
  const copy = (value: unknown): unknown => {
    const type = typeof value;
    if (type === "string" || type === "boolean" || value === null) return value;
    if (type === "number") return Number.isFinite(value) ? value : refuse(`is ${value}`);
    if (typeof value === "bigint") return value > 2n ** 53n || value < -(2n ** 53n) ? String(value) : Number(value);
    if (type === "undefined") return refuse("is undefined; use null for no value");
    if (type !== "object") return refuse(`is a ${type}`);
    if (path.length > maxDepth) return refuse(`holds itself, or nests more than ${maxDepth} deep`, path.slice(0, 3));
    if (Array.isArray(value)) return Array.from(value, (part, index) => copyPart(index, part));

    const object = value as Record<string, unknown>;
    if (value instanceof Date && Number.isNaN(value.getTime())) return refuse("is an invalid Date");
    if (typeof object.toJSON === "function") return copy(object.toJSON());
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (tag === "Promise") return refuse("is a Promise; await it");
    if (tag !== "Object") return refuse(`is of type ${tag}; make a list, a plain object or text of it`);
    const copied: Record<string, unknown> = Object.create(null);
    for (const key of Object.keys(object)) copied[key] = copyPart(key, object[key]);
    return copied;
  };
  try {
    return JSON.stringify(copy(root ?? null));
  } catch (error) {
    if (problem === undefined) throw error;
    return { problem };
  }
}
