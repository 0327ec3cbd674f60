import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { SealedSecret } from "../../store/secrets.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const CHECK_LENGTH = 8;

export const MIN_SECRET_KEY_LENGTH = 32;

export interface SecretKeys {
  secretKey: string;
  /** Opens secrets too, but seals none: the next key or the last one, during a rotation. */
  spareSecretKey?: string;
}

export function wrongKey(): StepgraphError {
  const message =
    "Stored secrets were encrypted under another key. Set STEPGRAPH_SECRET_KEY to that key or, " +
    "to change over to a new one, STEPGRAPH_SPARE_SECRET_KEY.";
  return new StepgraphError("UNAVAILABLE", message);
}

/** Binds a ciphertext to its row, so that it can't be moved to another name or tenant. */
function contextOf(tenant: string, name: string): Buffer {
  return Buffer.from(`${name}/${tenant}`);
}

function derive(text: string): [check: string, key: Buffer] {
  if (text.length < MIN_SECRET_KEY_LENGTH) {
    const message = `The secret key (STEPGRAPH_SECRET_KEY) must have at least ${MIN_SECRET_KEY_LENGTH} characters.`;
    throw new StepgraphError("BAD_USER_INPUT", message);
  }
  const check = createHmac("sha256", text).update("stepgraph key check").digest("hex").slice(0, CHECK_LENGTH);
  return [check, Buffer.from(hkdfSync("sha256", text, "", "stepgraph secrets", 32))];
}

/** Seals and opens secrets. A sealed one begins with the check of its key, which tells keys apart and shows nothing. */
export class Keyring {
  /** That of the key which seals is first. */
  readonly checks: [string, ...string[]];
  private readonly keys: Map<string, Buffer>;

  constructor({ secretKey, spareSecretKey = secretKey }: SecretKeys) {
    this.keys = new Map([secretKey, spareSecretKey].map(derive));
    this.checks = [...this.keys.keys()] as [string, ...string[]];
  }

  seal(tenant: string, name: string, value: string): string {
    const [check] = this.checks;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.keys.get(check) as Buffer, nonce).setAAD(contextOf(tenant, name));
    const encrypted = Buffer.concat([cipher.update(value), cipher.final()]);
    return `${check}:${Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString("base64")}`;
  }

  open({ tenant, name, sealed }: SealedSecret): string {
    const key = this.keys.get(sealed.slice(0, CHECK_LENGTH));
    if (key === undefined) throw wrongKey();
    const bytes = Buffer.from(sealed.slice(CHECK_LENGTH + 1), "base64");
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(contextOf(tenant, name)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    try {
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      throw wrongKey();
    }
  }
}

/** Whether each of two instances can open what the other seals. Both are lists of checks. */
export function canShareSecrets(one: string[], other: string[]): boolean {
  return one.includes(other[0] as string) && other.includes(one[0] as string);
}
