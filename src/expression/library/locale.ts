import { keysOf } from "../operations/access.js";
import { charge, once } from "../operations/budget.js";
import { toText } from "../operations/convert.js";
import { strictEquals } from "../operations/operators.js";
import { stringify } from "../operations/result.js";
import {
  type Argument,
  isPlainObject,
  mismatch,
  UNDEFINED,
  type Value,
  type ValueObject,
} from "../operations/value.js";
import { native } from "../refusal.js";

/** Never the machine's locale: a result must not depend on where it was computed. */
const DEFAULT_LOCALE = "en-US";
const LONGEST_LOCALE = 100;
const NO_OPTIONS: ValueObject = {};
const STEPS_PER_FORMAT = 10_000;

type Constructor<Format> = new (locales: string[], options: object) => Format;

/** Making a collator or a format costs as much as a thousand uses, so an evaluation makes each once. */
function cached<Format>(Format: Constructor<Format>): (locale: Argument, options: Argument) => Format {
  const { name } = Format;
  return (locale, options = NO_OPTIONS) => {
    if (!isPlainObject(options)) throw mismatch(options, "an object of options");
    const tag = locale === undefined || locale === UNDEFINED ? DEFAULT_LOCALE : toText(locale);
    if (tag.length > LONGEST_LOCALE) throw mismatch(tag, 'a locale such as "de-DE"');
    const made = once(name, (): { tag: string; options: ValueObject; format: Format }[] => []);
    charge(made.length);
    const known = made.find((each) => each.tag === tag && haveSameFields(each.options, options));
    if (known !== undefined) return known.format;
    charge(STEPS_PER_FORMAT);
    const format = native(() => new Format([tag, DEFAULT_LOCALE], JSON.parse(stringify(options, ""))));
    made.push({ tag, options, format });
    return format;
  };
}

function haveSameFields(left: ValueObject, right: ValueObject): boolean {
  if (left === right) return true;
  const keys = keysOf(left);
  return (
    keys.length === keysOf(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && strictEquals(left[key] as Value, right[key] as Value))
  );
}

export const collator = cached(Intl.Collator);
export const numberFormat = cached(Intl.NumberFormat);

/** Putting a run of combining marks in order takes the square of its length. Real text has a few at most. */
export function chargeUnicode(text: string, stepsPerCharacter: number): void {
  charge(4 + text.length * stepsPerCharacter);
  if (text.length > 32 && /[\p{M}\uff9e\uff9f]{32}/u.test(text)) charge(text.length ** 2 / 16);
}
