import { packSketch, sketchOf } from "../../adapters/search/sketches.js";
import { type FileReading, textOfFile } from "../../adapters/text/file-text.js";
import type { Stretch } from "../../adapters/text/sections.js";
import { NodeError } from "../../errors/node-error.js";
import type { FileReference, Files } from "../../graph/files.js";
import type { Models } from "../../graph/models.js";
import type { Base } from "../../store/knowledge/bases.js";
import type { Job } from "../../store/knowledge/jobs.js";
import type { KnowledgeStore } from "../../store/knowledge/knowledge-store.js";
import type { Limits } from "../../values/limits.js";
import { embed } from "./embedder.js";
import { type CutPassage, cutOut, outlineOf, weighAll, withHeading } from "./passages.js";
import { segmentOf, type Upkeep } from "./upkeep.js";

/** After this long a document goes to the back of the queue, so that a large one keeps no other waiting. */
const TURN_MS = 3000;
const STEP_TIMEOUT_MS = 300_000;

const BATCH_PASSAGES = 64;
const BATCH_CHARACTERS = 100_000;

export interface StoredFile {
  reference: FileReference;
  reading: FileReading;
}

export interface TurnParts {
  store: KnowledgeStore;
  upkeep: Upkeep;
  modelsOf(tenant: string): Models;
  filesOf(tenant: string): Files;
  limits: Limits;
}

interface Draft {
  text: string;
  outline: Stretch[];
  /** The number of its first passage. */
  from: number;
}

/** `AbortSignal.any` may let a timeout's signal be collected before it fires. */
async function timed<Result>(
  what: string,
  signal: AbortSignal,
  step: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const late = new AbortController();
  const message = `${what} took longer than ${STEP_TIMEOUT_MS / 1000} seconds.`;
  const timer = setTimeout(() => late.abort(new NodeError("timeout", message, { retryable: true })), STEP_TIMEOUT_MS);
  try {
    return await step(AbortSignal.any([signal, late.signal]));
  } finally {
    clearTimeout(timer);
  }
}

/** One indexer's turn at one document. Once a write finds the lease gone, the turn just ends. */
export class IndexingTurn {
  constructor(
    private readonly parts: TurnParts,
    private readonly job: Job,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    const { store, upkeep } = this.parts;
    const { job } = this;
    const endsAt = performance.now() + TURN_MS;
    const base = await store.bases.get(job.baseId);
    const draft = base && (await this.open(base));
    if (!base || !draft) return void (await store.jobs.release(job));

    const size = Math.min(BATCH_PASSAGES, Math.floor(BATCH_CHARACTERS / base.passageSize));
    for (let done = job.done; done < draft.outline.length; done += size) {
      this.signal.throwIfAborted();
      if (done > job.done) {
        await upkeep.merge(base.id);
        if (performance.now() > endsAt) return void (await store.jobs.release(job));
      }
      const passages = draft.outline.slice(done, done + size).map((stretch) => cutOut(draft.text, stretch));
      if (!(await this.append(base, passages, draft.from + done))) return;
      job.attempts = 1;
    }
    if (await store.jobs.finish(job)) await upkeep.merge(base.id);
  }

  /** The draft that an earlier turn began, or else a new one. */
  private async open(base: Base): Promise<Draft | undefined> {
    const { store } = this.parts;
    const { job } = this;
    const text = job.content ?? (await this.readFile());
    if (job.outline !== null) return { text, outline: JSON.parse(job.outline), from: job.draftFrom };
    const outline = await outlineOf(text, base);
    const from = await store.bases.allot(base, outline.length);
    if (from === undefined) return undefined;
    const content = job.content === null ? text : null;
    const hasBegun = await store.jobs.begin(job, {
      from,
      total: outline.length,
      outline: JSON.stringify(outline),
      content,
    });
    return hasBegun ? { text, outline, from } : undefined;
  }

  private async readFile(): Promise<string> {
    const { reference, reading }: StoredFile = JSON.parse(this.job.file as string);
    const bytes = await this.parts.filesOf(this.job.tenant).read(reference);
    return timed("Reading the file", this.signal, (signal) => textOfFile(bytes, reading, this.parts.limits, signal));
  }

  private async append(base: Base, cut: CutPassage[], from: number): Promise<boolean> {
    const [vectors, weighed] = await Promise.all([this.embed(base, cut), weighAll(cut, base)]);
    const passages = weighed.map((passage, index) => {
      const [number, vector] = [from + index, vectors[index]];
      const sketch = vector && base.embedding && packSketch(number, sketchOf(vector, base.embedding.centre));
      return { ...passage, number, vector, sketch: sketch ?? Buffer.alloc(0) };
    });
    return this.parts.store.jobs.append(this.job, passages, await segmentOf(passages, base.space));
  }

  private async embed({ tenant, name, embedding }: Base, passages: CutPassage[]): Promise<number[][]> {
    if (embedding === null) return [];
    const request = { texts: passages.map(withHeading), purpose: "document" as const };
    const { vectors } = await timed("Embedding", this.signal, (signal) =>
      embed(this.parts.modelsOf(tenant), { name, embedding }, request, signal),
    );
    return vectors;
  }
}
