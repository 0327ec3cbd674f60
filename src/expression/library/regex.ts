import { LRUCache } from "lru-cache";
import { RE2JS, RE2JSException } from "re2js";
import { charge, chargePeek, once } from "../operations/budget.js";
import { Special } from "../operations/value.js";
import { shorten, syntaxError } from "../refusal.js";
import { findText, type Match } from "./search.js";

const MAX_PATTERN_LENGTH = 1000;
const MAX_INSTRUCTIONS = 2500;
const STEPS_PER_INSTRUCTION = 50;
/** re2js's DFA is several times faster, but may spend megabytes on its states: worth it for a long text alone. */
const DFA_TEXT_LENGTH = 500_000;
const DFA_INSTRUCTIONS = 32;
const DFA_STEPS = 5_000_000;
/** On a short text each search first clears a table of up to this many bits. */
const BACKTRACK_BITS = 256 * 1024;

/** A few characters, as in `.{1000}`, can make a large program. So templates share these, and keep none themselves. */
const programs = new LRUCache<string, RE2JS>({ maxSize: 500_000, sizeCalculation: weightOf });

export class RegexValue extends Special {
  readonly description = "a regular expression";
  readonly isGlobal: boolean;
  /** Each named group's number. */
  readonly names: ReadonlyMap<string, number>;
  private readonly pattern: string;
  private readonly flags: string;

  constructor(pattern: string, flags: string) {
    super();
    this.pattern = pattern;
    this.flags = flags;
    this.isGlobal = flags.includes("g");
    this.names = new Map(Object.entries(programOf(pattern, flags).namedGroups()));
  }

  test(text: string): boolean {
    const program = this.program();
    if (text.length < DFA_TEXT_LENGTH || program.programSize() > DFA_INSTRUCTIONS) {
      chargeSearch(text, program);
      return program.matcher(meter(text, program)).find();
    }
    charge(DFA_STEPS);
    // A copy, so that its states are not kept.
    return compileRegex(this.pattern, this.flags).test(meter(text, program));
  }

  *matches(text: string): Generator<Match> {
    const program = this.program();
    const matcher = program.matcher(meter(text, program));
    const groupCount = program.groupCount();
    for (chargeSearch(text, program); matcher.find(); chargeSearch(text, program)) {
      // The groups are found by a second search.
      if (groupCount > 0) chargeSearch(text, program);
      const groups: (string | null)[] = [];
      for (let group = 1; group <= groupCount; group++) {
        const start = matcher.start(group);
        groups.push(start < 0 ? null : text.slice(start, matcher.end(group)));
      }
      yield { start: matcher.start(), end: matcher.end(), groups };
    }
  }

  /** Charged as if it had to be compiled again, so that the cost doesn't depend on the cache. */
  private program(): RE2JS {
    return once(this, () => {
      const program = programOf(this.pattern, this.flags);
      charge(weightOf(program) * STEPS_PER_INSTRUCTION);
      return program;
    });
  }
}

function programOf(pattern: string, flags: string): RE2JS {
  const key = `${flags}/${pattern}`;
  let program = programs.get(key);
  if (program === undefined) {
    program = compileRegex(pattern, flags);
    programs.set(key, program);
  }
  return program;
}

/** Each running instruction carries the positions of all the groups. */
function weightOf(program: RE2JS): number {
  return program.programSize() * (2 + (program.groupCount() >> 2));
}

function chargeSearch(text: string, program: RE2JS): void {
  const bits = text.length * program.programSize();
  charge(70 + program.groupCount() * 8 + (bits <= BACKTRACK_BITS ? bits / 1024 : 0));
}

function compileRegex(pattern: string, flags: string): RE2JS {
  if (/[^gimsu]/.test(flags)) throw syntaxError("a regular expression takes only the flags g, i, m, s and u.");
  const tooLarge = "the regular expression is too large. Shorten it, or lower its {counts}.";
  if (pattern.length > MAX_PATTERN_LENGTH) throw syntaxError(tooLarge);
  let program: RE2JS;
  try {
    // The RegExp is never run. It is how re2js takes JavaScript's flags, which decide what `.` means.
    program = RE2JS.compile(RE2JS.translateRegExp(new RegExp(pattern, flags)), RE2JS.LOOKBEHINDS);
  } catch (error) {
    if (!(error instanceof RE2JSException || error instanceof SyntaxError)) throw error;
    throw syntaxError(
      `the regular expression is not supported (${shorten(error.message, 120)}). ` +
        "Write it without lookaheads and backreferences.",
    );
  }
  if (program.programSize() > MAX_INSTRUCTIONS) throw syntaxError(tooLarge);
  return program;
}

function meter(text: string, program: RE2JS): string {
  chargePeek(text);
  return new MeteredText(text, program) as unknown as string;
}

/**
 * One search is linear, but each of many may read to the end of the text, and re2js has no fuel of its own. It does
 * accept a String object and reads it through these members only, so here it is charged for what it really reads.
 */
class MeteredText {
  readonly length: number;
  private readonly text: string;
  private readonly stepsForward: number;
  private readonly stepsBack: number;
  private position = 0;

  constructor(text: string, program: RE2JS) {
    this.text = text;
    this.length = text.length;
    this.stepsForward = 1 + (program.programSize() >> 3);
    // The engine that runs all of a program's instructions at once looks back once for each character.
    this.stepsBack = weightOf(program);
  }

  get [Symbol.toStringTag](): string {
    return "String";
  }

  charCodeAt(position: number): number {
    charge(position < this.position ? this.stepsBack : this.stepsForward);
    this.position = position;
    return this.text.charCodeAt(position);
  }

  indexOf(wanted: string, from: number): number {
    return findText(this.text, wanted, from);
  }
}
