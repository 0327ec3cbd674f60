import fc from "fast-check";
import { expect, test } from "vitest";
import { isEvent, type JournalRecord, mapValues, SKIP_REASONS } from "../../../src/engine/records.js";
import { decodeChunk, encodeChunk } from "../../../src/store/journal/codec.js";
import { inline } from "../../../src/store/journal/packed.js";
import { anyJson, anyText } from "../../support/any-json.js";

const maybe = <Value>(arbitrary: fc.Arbitrary<Value>) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const failure = fc.record({ code: anyText, message: anyText }, { noNullPrototype: true });

const nodeRuns = fc.record({
  node: fc.nat(20_000),
  iteration: fc.array(fc.nat(1_000_000), { maxLength: 2 }),
  // The clock may be set back.
  micros: fc.integer({ min: -5000, max: 5_000_000 }),
  input: anyJson,
  output: anyJson,
  wrapperKey: maybe(anyText),
  skipReason: maybe(fc.constantFrom(...SKIP_REASONS)),
  backedOff: maybe(failure),
  status: fc.constantFrom("SUCCEEDED", "FAILED", "STOPPED"),
  error: failure,
  details: maybe(anyJson),
  ports: maybe(fc.array(anyText, { maxLength: 2 })),
  closed: maybe(fc.array(fc.nat(), { minLength: 1, maxLength: 2 })),
  assigned: maybe(anyJson.map((value) => ({ value }))),
  logs: maybe(fc.array(anyText, { maxLength: 2 })),
});

const FROM = { position: 700, seq: 500 };

const journals = fc.array(nodeRuns, { minLength: 1, maxLength: 6 }).map((runs) => {
  const records: JournalRecord[] = [];
  let clock = 1_800_000_000_000_001;
  for (const { node, iteration, micros, wrapperKey, skipReason, backedOff, error, details, ...result } of runs) {
    const place = { node, iteration, at: clock / 1000 };
    if (skipReason) {
      records.push({
        kind: "finished",
        ...place,
        run: 0,
        status: "SKIPPED",
        skipReason,
        attempts: 0,
        durationMs: 0,
        input: null,
        output: null,
      } as JournalRecord);
      continue;
    }
    const input = wrapperKey === undefined ? result.input : { [wrapperKey]: result.output };
    records.push({ kind: "began", ...place, input });
    const run = FROM.seq + records.filter(isEvent).length;
    if (backedOff)
      records.push(
        { kind: "backedOff", ...place, run, until: 5, error: backedOff, logs: result.logs },
        { kind: "attempted", ...place, run },
      );
    clock += micros;
    const timing = { at: clock / 1000, durationMs: micros / 1000, attempts: backedOff ? 2 : 1 };
    records.push({
      kind: "finished",
      ...place,
      ...result,
      ...timing,
      ...(result.status === "FAILED" && { error, details }),
      run,
      input,
    } as JournalRecord);
  }
  return records;
});

/** With its own fields in order, and the users' values as text, so that their order of keys counts. */
const comparable = (record: object) =>
  Object.fromEntries(Object.entries(record).map(([field, value]) => [field, JSON.stringify(value)]));

test("records come back as they were, in their places, wherever the chunks are cut", () => {
  const property = fc.property(journals, fc.nat(), (records, cut) => {
    const head = records.slice(0, cut % records.length);
    const middle = { position: FROM.position + head.length, seq: FROM.seq + head.filter(isEvent).length };
    const texts = [encodeChunk(FROM, head, inline), encodeChunk(middle, records.slice(head.length), inline)];
    const entries = texts.flatMap(decodeChunk);

    expect(entries.map(({ record }) => comparable(record))).toEqual(
      records.map((record) => comparable(mapValues(record, inline))),
    );
    expect(entries.at(-1)).toMatchObject({
      position: FROM.position + records.length,
      seq: FROM.seq + records.filter(isEvent).length,
    });
    // PostgreSQL's text takes neither NUL nor half a character, and a batch is joined by a control character.
    expect(texts.every((text) => text.isWellFormed() && !text.includes("\0") && !text.includes("\x1f"))).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test("any deltas come back as they were, between other records", () => {
  const piece = fc.record({
    text: fc.oneof(fc.constant("a"), anyText),
    gap: fc.integer({ min: -2, max: 2 }),
    listeners: fc.array(fc.tuple(fc.nat(1), fc.array(fc.nat(1), { maxLength: 1 }), fc.integer({ min: 1, max: 2 })), {
      maxLength: 3,
    }),
    repeats: fc.integer({ min: 1, max: 3 }),
  });
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1 }), (pieces) => {
      const records: JournalRecord[] = [];
      let at = 1_800_000_000_000;
      for (const { text, gap, listeners, repeats } of pieces) {
        if (listeners.length === 0) records.push({ kind: "recovered", at: at + 0.125 });
        for (let count = 0; count < repeats; count++, at += gap) {
          for (const [node, iteration, attempt] of listeners)
            records.push({ kind: "delta", at, of: { node, iteration }, attempt, text });
        }
      }
      const entries = decodeChunk(encodeChunk(FROM, records, inline));
      expect(entries.map(({ record }) => record)).toEqual(records);
      expect(entries.at(-1)?.seq).toBe(FROM.seq + records.filter(isEvent).length);
    }),
  );
});
