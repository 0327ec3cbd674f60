import { NO_SECRETS, type SecretValues } from "../../engine/task-view.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Plan } from "../../graph/plan.js";
import type { SecretStore } from "../../store/secrets.js";
import { Keyring, type SecretKeys, wrongKey } from "./keyring.js";

const RESEALED_AT_ONCE = 500;
const MAX_VALUE_LENGTH = 64 * 1024;
const NAME = /^[A-Za-z_][A-Za-z0-9_]{0,99}$/;

export interface SecretInfo {
  name: string;
  updatedAt: Date;
}

/** Keeps secrets encrypted, and gives their values to running nodes alone. */
export class Secrets {
  readonly keyring: Keyring;

  constructor(
    private readonly store: SecretStore,
    keys: SecretKeys,
  ) {
    this.keyring = new Keyring(keys);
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
    await this.store.put(tenant, name, this.keyring.seal(tenant, name, value));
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
    if ((await this.store.listSealedByOthers(this.keyring.checks, 1)).length > 0) throw wrongKey();
  }

  /** Seals anew what the spare key had, and gives how many. Every live instance must be known to open the result. */
  async reseal(): Promise<number> {
    const { store, keyring } = this;
    const [check, spare] = keyring.checks;
    let count = 0;
    for (let hasMore = spare !== undefined; hasMore; ) {
      const rows = await store.listSealedByOthers([check], RESEALED_AT_ONCE);
      await store.reseal(rows.map((row) => ({ ...row, anew: keyring.seal(row.tenant, row.name, keyring.open(row)) })));
      count += rows.length;
      hasMore = rows.length === RESEALED_AT_ONCE;
    }
    return count;
  }

  private async read(tenant: string, names: string[]): Promise<SecretValues> {
    const rows = await Promise.all(
      names.filter((name) => NAME.test(name)).map((name) => this.store.find({ tenant, name })),
    );
    return new Map(rows.flatMap((row) => (row ? [[row.name, this.keyring.open(row)] as const] : [])));
  }
}
