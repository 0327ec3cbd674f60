import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { NO_SECRETS, type SecretValues } from "../../engine/task-view.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Plan } from "../../graph/plan.js";
import type { SecretRow, SecretStore } from "../../store/secrets.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export const MIN_SECRET_KEY_LENGTH = 32;
const MAX_VALUE_LENGTH = 64 * 1024;
const NAME = /^[A-Za-z_][A-Za-z0-9_]{0,99}$/;

export interface SecretInfo {
  name: string;
  updatedAt: Date;
}

/** Binds a ciphertext to its row, so that it can't be moved to another name or tenant. */
function contextOf(tenant: string, name: string): Buffer {
  return Buffer.from(`${name}/${tenant}`);
}

/** Keeps secrets encrypted, and gives their values to running nodes alone. */
export class Secrets {
  private readonly key: Buffer;

  constructor(
    private readonly store: SecretStore,
    secretKey: string,
  ) {
    if (secretKey.length < MIN_SECRET_KEY_LENGTH) {
      const message = `The secret key (STEPGRAPH_SECRET_KEY) must have at least ${MIN_SECRET_KEY_LENGTH} characters.`;
      throw new StepgraphError("BAD_USER_INPUT", message);
    }
    this.key = Buffer.from(hkdfSync("sha256", secretKey, "", "stepgraph secrets", 32));
  }

  async set(tenant: string, name: string, value: string): Promise<void> {
    if (!NAME.test(name)) {
      const message = "A secret's name has up to 100 letters, digits and underscores, and starts with no digit.";
      throw new StepgraphError("BAD_USER_INPUT", message);
    }
    if (value === "" || !value.isWellFormed()) {
      throw new StepgraphError("BAD_USER_INPUT", "A secret's value must be valid Unicode text, and not empty.");
    }
    if (value.length > MAX_VALUE_LENGTH) {
      throw new StepgraphError("LIMIT_EXCEEDED", `A secret's value has at most ${MAX_VALUE_LENGTH} characters.`);
    }
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce).setAAD(contextOf(tenant, name));
    const encrypted = Buffer.concat([cipher.update(value), cipher.final()]);
    await this.store.put(tenant, name, Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString("base64"));
  }

  /** Whether there was one. */
  async delete(tenant: string, name: string): Promise<boolean> {
    return NAME.test(name) && this.store.delete(tenant, name);
  }

  async list(tenant: string): Promise<SecretInfo[]> {
    return (await this.store.list(tenant)).map(({ name, updatedAt }) => ({ name, updatedAt }));
  }

  /** The secrets that a plan reads, as far as they exist. */
  readFor(tenant: string, plan: Pick<Plan, "secrets">): SecretValues | Promise<SecretValues> {
    return plan.secrets.length === 0 ? NO_SECRETS : this.read(tenant, plan.secrets);
  }

  /** Refuses a wrong key at start-up, before it fails any run. */
  async checkKey(): Promise<void> {
    const row = await this.store.findAny();
    if (row) this.open(row);
  }

  private async read(tenant: string, names: string[]): Promise<SecretValues> {
    const rows = await Promise.all(
      names.filter((name) => NAME.test(name)).map((name) => this.store.find({ tenant, name })),
    );
    return new Map(rows.flatMap((row) => (row ? [[row.name, this.open(row)] as const] : [])));
  }

  private open({ tenant, name, sealed }: Omit<SecretRow, "updatedAt">): string {
    const bytes = Buffer.from(sealed, "base64");
    const decipher = createDecipheriv(CIPHER, this.key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(contextOf(tenant, name)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    try {
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      const message = "The stored secrets were encrypted under another key. Set STEPGRAPH_SECRET_KEY to that key.";
      throw new StepgraphError("UNAVAILABLE", message);
    }
  }
}
