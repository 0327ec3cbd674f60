import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from "@ai-sdk/provider";
import mime from "mime";
import { NodeError } from "../../errors/node-error.js";
import type { FileReference } from "../../graph/files.js";
import type { HttpRequest } from "../../graph/http-client.js";
import type { UserPart } from "../../graph/models.js";
import { describeLimit } from "../../values/limits.js";
import { describeRequest } from "../http/failures.js";
import { isHttpUrl } from "../http/redirects.js";
import type { Dialect } from "./dialect.js";
import { type Call, isVendor } from "./provider.js";

type Part = LanguageModelV3TextPart | LanguageModelV3FilePart;

const READ_AT_ONCE = 4;
const DATA_URL = /^data:(image\/[\w.+-]+)(?:;[^;,]*)*?;base64,/i;
const TEXT_TYPES = /^text\/|^application\/(json|xml|yaml)$/;

/** Without its parameters. */
function bareType(type: string): string {
  return type.replace(/;.*/s, "").trim().toLowerCase();
}

async function download({ http, signal }: Call, url: URL): Promise<Part> {
  const request: HttpRequest = {
    url,
    method: "GET",
    headers: { accept: "image/*", "user-agent": "stepgraph" },
    signal,
  };
  const { status, headers, body } = await http.request(request);
  const failed = `An image could not be read: ${describeRequest(request)} answered`;
  if (status >= 300) {
    const retryable = status === 408 || status === 429 || status >= 500;
    throw new NodeError("model.image", `${failed} ${status}.`, { retryable });
  }
  // Object stores serve whatever was uploaded without a type as an octet stream.
  const stated = bareType(String(headers["content-type"] ?? "application/octet-stream"));
  const mediaType = stated.endsWith("/octet-stream") ? (mime.getType(url.pathname) ?? stated) : stated;
  if (!mediaType.startsWith("image/")) throw new NodeError("model.image", `${failed} with ${mediaType}, no image.`);
  return { type: "file", mediaType, data: body };
}

function readImage(call: Call, dialect: Dialect, given: string): Part | Promise<Part> {
  const [head, type] = DATA_URL.exec(given) ?? [];
  if (head && type) {
    return { type: "file", mediaType: bareType(type), data: Buffer.from(given.slice(head.length), "base64") };
  }
  const url = URL.parse(given);
  if (url === null || !isHttpUrl(url)) {
    throw new NodeError("model.image", "An image's URL must begin with https://, http:// or data:image/png;base64,.");
  }
  // Any other server may be unable to fetch it, or able to reach private hosts that nodes may not.
  const isFetched = dialect.fetchesImages && isVendor(call.provider) && url.protocol === "https:";
  return isFetched ? { type: "file", mediaType: "image/*", data: url } : download(call, url);
}

async function readFile({ files }: Call, file: FileReference): Promise<Part> {
  const data = await files.read(file);
  const mediaType = bareType(file.type);
  // Each provider takes other types of text as a file, and all take text.
  if (TEXT_TYPES.test(mediaType)) return { type: "text", text: `${file.name}:\n${new TextDecoder().decode(data)}` };
  return { type: "file", mediaType, filename: file.name, data };
}

/** Reads the images and files of one request. */
export class Attachments {
  private bytes = 0;

  constructor(
    private readonly call: Call,
    private readonly dialect: Dialect,
  ) {}

  /** The parts of a user's message as the SDK takes them. A few at a time, since the list may be a caller's input. */
  async read(parts: UserPart[]): Promise<Part[]> {
    const read: Part[] = [];
    for (let start = 0; start < parts.length; start += READ_AT_ONCE) {
      read.push(...(await Promise.all(parts.slice(start, start + READ_AT_ONCE).map((part) => this.readOne(part)))));
    }
    return read;
  }

  private async readOne(given: UserPart): Promise<Part> {
    if (given.type === "text") return { type: "text", text: given.text };
    const { call, dialect } = this;
    const part = await (given.type === "image" ? readImage(call, dialect, given.url) : readFile(call, given.file));
    const content = part.type === "text" ? part.text : part.data;
    if (!(content instanceof URL)) this.bytes += Buffer.byteLength(content);
    if (this.bytes <= call.limits.maxValueBytes) return part;
    const limit = describeLimit(call.limits, "maxValueBytes");
    throw new NodeError("limit.exceeded", `The images and files of one request are together larger than ${limit}.`);
  }
}
