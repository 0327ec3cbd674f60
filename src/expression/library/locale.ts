import { charge, once } from "../operations/budget.js";
import { toText } from "../operations/convert.js";
import { stringify } from "../operations/result.js";
import { type Argument, isPlainObject, mismatch, UNDEFINED } from "../operations/value.js";
import { native } from "../refusal.js";

/** Never the machine's locale: a result must not depend on where it was computed. */
const DEFAULT_LOCALE = "en-US";
const STEPS_PER_FORMAT = 10_000;

type Constructor<Format> = new (locales: string[], options: object) => Format;

/** Making a collator or a format costs as much as a thousand uses, so an evaluation makes each once. */
function cached<Format>(Format: Constructor<Format>): (locale: Argument, options: Argument) => Format {
  return (locale, options) => {
    if (options !== undefined && !isPlainObject(options)) throw mismatch(options, "an object of options");
    const tag = locale === undefined || locale === UNDEFINED ? DEFAULT_LOCALE : toText(locale);
    charge(15);
    if (tag.length > 100) throw mismatch(tag, 'a locale such as "de-DE"');
    const settings = options === undefined ? "{}" : stringify(options, "");
    return once(`${Format.name} ${tag} ${settings}`, () => {
      charge(STEPS_PER_FORMAT);
      return native(() => new Format([tag, DEFAULT_LOCALE], JSON.parse(settings)));
    });
  };
}

export const collator = cached(Intl.Collator);
export const numberFormat = cached(Intl.NumberFormat);

/** Putting a run of combining marks in order takes the square of its length. Real text has a few at most. */
export function chargeUnicode(text: string, stepsPerCharacter: number): void {
  charge(4 + text.length * stepsPerCharacter);
  if (text.length > 32 && /[\p{M}\uff9e\uff9f]{32}/u.test(text)) charge(text.length ** 2 / 16);
}
