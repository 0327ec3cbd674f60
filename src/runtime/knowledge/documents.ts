import { z } from "zod";
import { FORMATS } from "../../adapters/formats/formats.js";
import { describeUnknownFormat, type FileReading, knownFormatOf } from "../../adapters/text/file-text.js";
import { cleanText } from "../../adapters/text/split.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { type FileReference, type Files, isFileReference } from "../../graph/files.js";
import { KNOWLEDGE_LIMITS } from "../../graph/knowledge.js";
import { separatorSchema } from "../../nodes/data/parse.js";
import { sqlStateOf } from "../../store/drivers/errors.js";
import { digestOf } from "../../store/ids.js";
import type { Base } from "../../store/knowledge/bases.js";
import type {
  DocumentStatus,
  DocumentStore,
  DocumentVersion,
  KnowledgeDocument,
} from "../../store/knowledge/documents.js";
import { exceededLimit } from "../../values/extent.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { type Page, type PageRequest, readPage } from "../services/page.js";
import type { StoredFile } from "./indexing-turn.js";
import { checkLength } from "./passages.js";
import { missingBase, parseInput, refuse, tooMany } from "./refusals.js";

const KEY = /^[^\p{Cc}\p{Cs}]{1,500}$/u;
const FOREIGN_KEY_VIOLATION = "23503";

export interface DocumentInput {
  /** A document with the same key is replaced. By default the name. */
  key?: string;
  /** What a citation shows. By default the file's name, or the key. */
  name?: string;
  text?: string;
  file?: FileReference;
  /** How to read the file, where its name and the defaults don't do. */
  reading?: Partial<FileReading>;
  metadata?: JsonObject;
}

const keySchema = z.string().regex(KEY, "it needs 1 to 500 printable characters");
const inputSchema: z.ZodType<DocumentInput> = z.strictObject({
  key: keySchema.optional(),
  name: keySchema.optional(),
  text: z.string().optional(),
  file: z.custom<FileReference>((value) => isFileReference(value as Json), "it must be a stored file").optional(),
  reading: z
    .strictObject({
      format: z.enum(FORMATS).optional(),
      encoding: z.string().max(40).optional(),
      separator: separatorSchema.optional(),
      headerRow: z.int().min(0).optional(),
    })
    .optional(),
  metadata: z.custom<JsonObject>(isObject, "it must be an object").optional(),
});

function bad(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

function contentOf({ text, file, reading }: DocumentInput): Pick<DocumentVersion, "digest" | "content" | "file"> {
  if (text !== undefined && file === undefined && reading === undefined) {
    checkLength(text);
    const content = cleanText(text);
    return { digest: `text ${digestOf(content)}`, content, file: null };
  }
  if (text !== undefined || file === undefined)
    bad("Give a document either `text` or `file`; `reading` is for a file.");
  const format = reading?.format ?? knownFormatOf(file) ?? bad(describeUnknownFormat(file));
  const { $file, name, type, size } = file;
  const stored: StoredFile = { reference: { $file, name, type, size }, reading: { ...reading, format } };
  const digest = `file ${digestOf(JSON.stringify([$file, stored.reading]))}`;
  return { digest, content: null, file: JSON.stringify(stored) };
}

function versionOf(input: DocumentInput, limits: Limits): Omit<DocumentVersion, "isLoaded"> {
  const { metadata = {} } = input;
  const name = input.name ?? input.file?.name ?? input.key ?? bad("Give the document a `key` or a `name`.");
  if (!KEY.test(name)) bad("The file's name is no name for a document. Give it a `name`.");
  const excess = exceededLimit(metadata, limits);
  if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The metadata ${excess}.`);
  if (Buffer.byteLength(JSON.stringify(metadata)) > KNOWLEDGE_LIMITS.metadataBytes) {
    throw tooMany("A document's metadata", KNOWLEDGE_LIMITS.metadataBytes, "bytes");
  }
  return { key: input.key ?? name, name, metadata, ...contentOf(input) };
}

export interface DocumentsParts {
  store: DocumentStore;
  filesOf(tenant: string): Files;
  limits: Limits;
  onWork(): void;
}

export class Documents {
  constructor(private readonly parts: DocumentsParts) {}

  /** Adds or replaces it. The same content again is not indexed again, unless that had failed. */
  async put(base: Base, input: DocumentInput): Promise<KnowledgeDocument> {
    return (await this.write(base, input, false)) as KnowledgeDocument;
  }

  /** The same for a file of a loaded folder. It gives way to a document with its key that was put through the API. */
  async load(base: Base, input: DocumentInput): Promise<void> {
    await this.write(base, input, true);
  }

  /** Deletes the loaded documents that have none of those keys. */
  async unloadAllBut(base: Base, keys: ReadonlySet<string>): Promise<void> {
    const { store, onWork } = this.parts;
    const gone = (await store.loadedKeys(base.id)).filter((key) => !keys.has(key));
    for (const key of gone) await store.delete(base.id, key, { onlyLoaded: true });
    onWork();
  }

  async find(base: Base, key: string): Promise<KnowledgeDocument | undefined> {
    return KEY.test(key) ? this.parts.store.find(base.id, key) : undefined;
  }

  list(base: Base, request: PageRequest & { status?: DocumentStatus | null }): Promise<Page<KnowledgeDocument>> {
    return readPage(request, {
      kind: "knowledgeDocument",
      keyOf: ({ key }) => key,
      isKey: (key) => KEY.test(key),
      read: (limit, after) => this.parts.store.list(base.id, limit, after, request.status ?? undefined),
    });
  }

  /** Null until its file has been read. */
  textOf({ id }: KnowledgeDocument): Promise<string | null> {
    return this.parts.store.textOf(id);
  }

  /** Gives how many failed documents were queued again: all of them, or the one with that key. */
  async retry(base: Base, key?: string): Promise<number> {
    const count = key === undefined || KEY.test(key) ? await this.parts.store.retry(base.id, key) : 0;
    this.parts.onWork();
    return count;
  }

  /** Whether there was one. */
  async delete(base: Base, key: string): Promise<boolean> {
    const existed = KEY.test(key) && (await this.parts.store.delete(base.id, key));
    this.parts.onWork();
    return existed;
  }

  private async write(base: Base, given: DocumentInput, isLoaded: boolean): Promise<KnowledgeDocument | undefined> {
    const { store, filesOf, limits, onWork } = this.parts;
    try {
      const input = parseInput(inputSchema, given);
      const version = versionOf(input, limits);
      // Or a good document would be replaced by one that can only fail.
      if (input.file && !isLoaded) await filesOf(base.tenant).read(input.file);
      const document = await store.put(base, { ...version, isLoaded });
      if (document?.status === "PENDING") onWork();
      if (document?.status !== "FAILED") return document;
      await this.retry(base, document.key);
      return { ...document, status: "PENDING", error: null };
    } catch (error) {
      refuse(sqlStateOf(error) === FOREIGN_KEY_VIOLATION ? missingBase(base.name) : error);
    }
  }
}
