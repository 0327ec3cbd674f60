import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import type { Directions } from "../../engine/directions.js";
import { type Ended, hasEnded } from "../../engine/records.js";
import { readsMoment } from "../../engine/reuse/recorder.js";
import { ExecutionState } from "../../engine/state.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import { sizeOf } from "../../values/extent.js";
import type { Json, JsonObject } from "../../values/json.js";
import type { Pasts } from "../debug/pasts.js";
import { Masker } from "../run/masker.js";
import type { Secrets } from "../services/secrets.js";
import type { Versions } from "../services/versions.js";
import { FORMAT, MAX_RECORDING_BYTES } from "./format.js";
import { SharedValues, tooLarge } from "./shared-values.js";
import { Transcript } from "./transcript.js";

export interface ExporterParts {
  store: Store;
  versions: Versions;
  secrets: Secrets;
  pasts: Pasts;
}

/** A node run is two events, and a skipped node one. */
const MAX_EVENTS = 1_000_000;
const LINE_WIDTH = 100;
/** Shorter runs of bytes occur by chance. */
const MIN_BINARY_SECRET_LENGTH = 8;

function refuse(reason: string): StepgraphError {
  return new StepgraphError("CONFLICT", `The execution cannot be exported as a test: ${reason}`);
}

function checkExecution({ status, lastSeq }: Execution): void {
  if (!hasEnded(status)) throw refuse(`it is ${status}. Export it once it has ended.`);
  if (status === "STOPPED") throw refuse("it was stopped, so it has no outcome to expect.");
  if (lastSeq <= MAX_EVENTS) return;
  const limit = `the limit of ${MAX_EVENTS.toLocaleString("en-US")} for a recording`;
  throw new StepgraphError("LIMIT_EXCEEDED", `The execution has ${lastSeq} events, more than ${limit}.`);
}

function checkRoute({ nodes }: Plan, { destination, entry }: Directions): void {
  const [destinationId, entryId] = [destination, entry].map((index) => nodes[index ?? -1]?.id);
  const mend = "A test runs the whole workflow, so export a whole run.";
  if (destinationId !== undefined) throw refuse(`it is a partial run, up to ${quote(destinationId)}. ${mend}`);
  if (entryId !== undefined) throw refuse(`it began at the entry ${quote(entryId)}. ${mend}`);
}

function expectedOf({ status, output, error }: Ended, values: SharedValues): Json {
  if (error === undefined) return { status, output: values.pack(output) };
  const { code, message, nodeId, iteration = [] } = error;
  return { status, error: { code, message: values.pack(message), node: nodeId, iteration: [...iteration] } };
}

/** In a file that is not UTF-8 text a secret is overwritten, so that all else keeps its place. */
function maskBytes(bytes: Uint8Array, masker: Masker): Buffer {
  const masked = Buffer.from(masker.bytes(bytes));
  for (const secret of masker.secrets.filter(({ length }) => length >= MIN_BINARY_SECRET_LENGTH)) {
    for (const encoding of ["utf8", "latin1", "utf16le"] as const) {
      const spelling = Buffer.from(secret, encoding);
      for (let at = masked.indexOf(spelling); at !== -1; at = masked.indexOf(spelling, at + spelling.length)) {
        masked.fill("*", at, at + spelling.length, encoding);
      }
    }
  }
  return masked;
}

/** JSON in which a short value keeps to one line, so that a diff shows what changed and little else. */
function print(value: Json, indent: string): string {
  if (typeof value !== "object" || value === null || sizeOf(value) <= LINE_WIDTH) return JSON.stringify(value);
  const inner = `${indent}  `;
  if (Array.isArray(value)) return `[\n${value.map((item) => inner + print(item, inner)).join(",\n")}\n${indent}]`;
  const lines = Object.entries(value).map(([key, part]) => `${inner}${JSON.stringify(key)}: ${print(part, inner)}`);
  return `{\n${lines.join(",\n")}\n${indent}}`;
}

/** Writes executions as recorded tests. */
export class Exporter {
  constructor(private readonly parts: ExporterParts) {}

  /** The text of the file. It is the same each time, as long as the secrets are. */
  async export(ref: Ref): Promise<string> {
    const { store, versions, secrets, pasts } = this.parts;
    const execution = await store.executions.find(ref);
    if (execution === undefined) throw notFound("execution", ref.id);
    checkExecution(execution);
    const { tenant, id, workflowId, version, mode, position } = execution;
    const plan = await versions.planOf(execution);
    // They cost a second fold, with a fingerprint of all that each node read.
    const recordings = plan.nodes.some(readsMoment) ? await pasts.recordingsOf(tenant, { id, position }) : undefined;

    // Any of them may have come in through the input, the trigger or a reply.
    const names = (await secrets.list(tenant)).map(({ name }) => name);
    const masker = new Masker([...(await secrets.readFor(tenant, { secrets: names })).values()]);
    const values = new SharedValues(masker);
    const state = new ExecutionState(plan, { id, workflowId, version, mode });
    const transcript = new Transcript(state, values, recordings);
    await this.fold(execution, transcript);

    const workflow = await store.workflows.find({ tenant, id: workflowId });
    const content: JsonObject = {
      format: FORMAT,
      workflow: { name: masker.text(state.plan.document.name), key: masker.value(workflow?.key ?? null) },
      execution: { ...state.identity },
      startedAt: new Date(execution.startedAt).toISOString(),
      input: values.pack(state.input),
      trigger: values.pack(state.trigger),
      ...(transcript.takenOver && { variables: values.pack(transcript.takenOver) }),
      expected: expectedOf(state.ended as Ended, values),
      runs: transcript.runs as Json,
    };
    const files = await this.readFiles(tenant, values, masker);
    const text = `${print({ ...values.finish(content), files }, "")}\n`;
    if (Buffer.byteLength(text) > MAX_RECORDING_BYTES) throw tooLarge();
    return text;
  }

  private async fold(execution: Execution, transcript: Transcript): Promise<void> {
    const { journal, values } = this.parts.store;
    for await (const entries of journal.scan(execution, { position: 0, seq: 0 })) {
      const packed = entries.map(({ record }) => record);
      for (const record of await values.unpackRecords(execution, packed)) {
        if (record.kind === "aborted") throw refuse("it ran out of time, which a test cannot repeat.");
        if (record.kind === "assigned") throw refuse("variables were set by hand in its debug session.");
        if (record.kind === "ended" && record.error?.nodeId === null) {
          throw refuse(`it failed with ${record.error.code}, and not by a node.`);
        }
        transcript.apply(record);
        if (record.kind === "started") checkRoute(transcript.state.plan, transcript.state.directions);
      }
    }
  }

  /** A masked file gets the digest of what is left, since the old one would confirm a guess at the secret. */
  private async readFiles(tenant: string, values: SharedValues, masker: Masker): Promise<JsonObject> {
    const files: JsonObject = {};
    const renamed = new Map<string, { $file: string; size: number }>();
    for (const stored of new Set(values.references.map(({ $file }) => $file))) {
      const found = /^[0-9a-f]{64}$/.test(stored) && (await this.parts.store.files.find(tenant, stored));
      if (!found) continue;
      values.charge(found.length);
      const bytes = maskBytes(found, masker);
      const $file = createHash("sha256").update(bytes).digest("hex");
      files[$file] = isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString("base64") };
      renamed.set(stored, { $file, size: bytes.length });
    }
    for (const reference of values.references) {
      const { $file, size } = reference;
      Object.assign(reference, renamed.get($file) ?? { $file: masker.text($file), size: masker.value(size) });
    }
    return files;
  }
}
