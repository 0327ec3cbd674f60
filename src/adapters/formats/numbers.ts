import { toNumber } from "../../values/convert.js";
import type { DecimalSign } from "./formats.js";

/** Thousands are grouped in threes, or as in India: 12,34,567. */
const SPELLINGS: Record<DecimalSign, RegExp> = {
  ".": /^[+-]?(?:\d*|[1-9]\d{0,2}(?:[,\s'’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$/i,
  ",": /^[+-]?(?:\d*|[1-9]\d{0,2}(?:[.\s'’]\d{3})+)(?:,\d*)?(?:e[+-]?\d+)?$/i,
};

const MAX_LENGTH = 400;

/** Undefined unless the text spells a number with that decimal sign, and no digit of an integer would be lost. */
export function readNumber(text: string, sign: DecimalSign): number | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const narrow = text.replace(/[＋-９]/g, (wide) => wide.normalize("NFKC"));
  // A typographer's minus, and a bookkeeper's: (12.50) and 12.50-.
  const signed = narrow.replace(/^(?:−(.+)|\((.+)\)|(.+)-)$/, "-$1$2$3");
  if (!SPELLINGS[sign].test(signed)) return undefined;
  return toNumber(sign === "." ? signed.replace(/[,\s'’]/g, "") : signed.replace(/[.\s'’]/g, "").replace(",", "."));
}
