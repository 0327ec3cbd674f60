import { createHmac, timingSafeEqual } from "node:crypto";
import { NodeError } from "../../errors/node-error.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Signature } from "../../nodes/triggers/webhook.js";

export interface Signed {
  /** With their names in lower case. */
  headers: ReadonlyMap<string, string>;
  body: Uint8Array;
}

/** What a scheme makes of a request: the signature that it should have, and those that it has. */
interface Reading {
  expected: string;
  offered: string[];
  /** The signed time, in seconds since 1970. */
  timestamp?: string;
}

function refuse(message: string): never {
  throw new StepgraphError("UNAUTHENTICATED", message);
}

function header({ headers }: Signed, name: string): string {
  return headers.get(name.toLowerCase()) || refuse(`The request must be signed, but has no ${name} header.`);
}

function valuesAfter(prefix: string, entries: string[]): string[] {
  return entries.filter((entry) => entry.startsWith(prefix)).map((entry) => entry.slice(prefix.length));
}

function readHmac(signature: Extract<Signature, { scheme: "hmac" }>, secret: string, request: Signed): Reading {
  const { algorithm, encoding, prefix } = signature;
  const offered = valuesAfter(prefix, [header(request, signature.header)]);
  return {
    expected: createHmac(algorithm, secret).update(request.body).digest(encoding),
    offered: encoding === "hex" ? offered.map((digits) => digits.toLowerCase()) : offered,
  };
}

/** `t=TIME,v1=HEX`, with a `v1` for each secret in use. The whole secret is the key, `whsec_` included. */
function readStripe(secret: string, request: Signed): Reading {
  const entries = header(request, "Stripe-Signature").split(",");
  const [timestamp = ""] = valuesAfter("t=", entries);
  const expected = createHmac("sha256", secret).update(`${timestamp}.`).update(request.body).digest("hex");
  return { expected, offered: valuesAfter("v1=", entries), timestamp };
}

/** `v1,BASE64`, several with spaces between. The key is what the secret's base64 stands for. */
function readStandard(secret: string, request: Signed): Reading {
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  // Anyone could sign with an empty key.
  if (key.length === 0) throw new NodeError("secret.invalid", "The signing secret must be whsec_ and then base64.");
  const offered = valuesAfter("v1,", header(request, "webhook-signature").split(" "));
  const timestamp = header(request, "webhook-timestamp");
  const head = `${header(request, "webhook-id")}.${timestamp}.`;
  return { expected: createHmac("sha256", key).update(head).update(request.body).digest("base64"), offered, timestamp };
}

function isSame(offered: string, expected: string): boolean {
  const [a, b] = [Buffer.from(offered), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** Throws UNAUTHENTICATED unless the body is signed with the secret and, where the scheme signs a time, lately. */
export function verifySignature(signature: Signature, secret: string, request: Signed, now = Date.now()): void {
  const { expected, offered, timestamp } =
    signature.scheme === "hmac"
      ? readHmac(signature, secret, request)
      : (signature.scheme === "stripe" ? readStripe : readStandard)(secret, request);
  if (!offered.some((each) => isSame(each, expected))) refuse("The signature doesn't match the body and the secret.");
  if (signature.scheme === "hmac" || Math.abs(now - Number(timestamp) * 1000) <= signature.toleranceMs) return;
  refuse(`The signature's time is more than ${signature.toleranceMs} ms from the server's.`);
}
