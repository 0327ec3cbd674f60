import { Refusal } from "../refusal.js";

/**
 * Cost is counted, never timed, so an expression that fits once fits on every machine and in every replay.
 * Each operation is priced so that a step takes some ten nanoseconds at most.
 */
export const MAX_STEPS = 50_000_000;
export const MAX_TEXT_LENGTH = 64 * 1024 * 1024;

const CHARACTERS_PER_STEP = 4;
const STEPS_PER_CONTAINER = 20;
/** V8 hashes longer strings by their length alone, so as keys they all collide. */
const LONGEST_HASHED_TEXT = 16_383;

// Evaluation is synchronous, so one meter serves every expression, and the hottest path allocates nothing.
const meter = { open: 0, steps: 0, longestJoined: 0, longKeys: 0 };
let built: object[] = [];
let kept: Map<unknown, unknown> | undefined;

/** A scope may evaluate another template to answer; that one shares the budget of the first. */
export function openBudget(): void {
  meter.open++;
}

export function closeBudget(): void {
  if (--meter.open > 0) return;
  meter.steps = 0;
  meter.longestJoined = 0;
  meter.longKeys = 0;
  kept = undefined;
  if (built.length > 0) built = [];
}

export function charge(steps: number): void {
  meter.steps += Math.ceil(steps);
  if (meter.steps > MAX_STEPS) {
    throw new Refusal(
      "limit",
      `it needs more than the limit of ${MAX_STEPS.toLocaleString("en-US")} steps. ` +
        "Avoid a loop inside a loop, or give it less data.",
    );
  }
}

/** For reading or copying so many characters. */
export function chargeText(length: number): void {
  charge(1 + length / CHARACTERS_PER_STEP);
}

/** For making a text of this length. */
export function chargeNewText(length: number): void {
  checkTextLength(length);
  chargeText(length);
}

/** `a + b` copies nothing until the result is read, so adding to a text in a loop stays linear. */
export function joinTexts(left: string, right: string): string {
  const length = left.length + right.length;
  checkTextLength(length);
  charge(4);
  if (length > meter.longestJoined) meter.longestJoined = length;
  return left + right;
}

/** For looking at a part of a text. That is free, unless the text may be a joined one whose copy is still owed. */
export function chargePeek(text: string): void {
  if (text.length <= meter.longestJoined) chargeText(text.length);
}

/** For using a text as a key of an object or a member of a set. */
export function chargeKey(key: string): void {
  chargeText(key.length > LONGEST_HASHED_TEXT ? key.length * ++meter.longKeys : key.length);
}

/** Every list and object that an expression makes goes through here: those, and no others, are checked in its result. */
export function build<Container extends object>(container: Container): Container {
  charge(STEPS_PER_CONTAINER);
  built.push(container);
  return container;
}

export function builtContainers(): readonly object[] {
  return built;
}

/** Keeps something dear for the rest of this evaluation. A longer life would make cost depend on earlier ones. */
export function once<Kept>(key: string | object, make: () => Kept): Kept {
  kept ??= new Map();
  if (!kept.has(key)) kept.set(key, make());
  return kept.get(key) as Kept;
}

function checkTextLength(length: number): void {
  if (length > MAX_TEXT_LENGTH) {
    throw new Refusal(
      "limit",
      `it makes a text over the limit of ${MAX_TEXT_LENGTH.toLocaleString("en-US")} characters.`,
    );
  }
}
