import DataLoader from "dataloader";
import type { ApiKeyRow, ApiKeyStore } from "../../store/api-keys.js";
import { Coalescer } from "../coalescer.js";
import type { Hub } from "../hub.js";
import { describeFault, type Log } from "../log.js";
import type { Caller, Scope } from "./caller.js";
import { hashOf } from "./key-secret.js";

/** Announced when a key is revoked. */
const KEYS = "keys";

/** Unknown keys are looked up together, and no oftener than this, so wrong ones can't flood the database. */
export const LOOKUP_GAP_MS = 50;
/** The keys in use are read again this often, in case an announcement was lost. */
const RECHECK_MS = 2000;
/** An instance that could not recheck for this long no longer takes a key on trust. */
const TRUST_MS = 10_000;
const IDLE_MS = 5 * 60_000;

interface Known {
  id: string;
  caller: Caller;
  checkedAt: number;
  usedAt: number;
}

function callerOf({ id, name, tenant, scopes, expiresAt }: ApiKeyRow): Caller {
  const identity = { kind: "key", id, name } as const;
  return { tenant, scopes: scopes.split(" ") as Scope[], identity, expiresAt: expiresAt?.getTime() };
}

/** The keys in use on this instance. Checking one costs a hash. Whether it has expired is for the asker to see. */
export class KnownKeys {
  private readonly byHash = new Map<string, Known>();
  private readonly watchers = new Map<string, Set<() => void>>();
  private readonly revoked = new WeakSet<Caller>();
  private readonly rechecks = new Coalescer();
  private readonly lookups = new DataLoader((hashes: readonly string[]) => this.lookUp(hashes), {
    cache: false,
    batchScheduleFn: (send) => setTimeout(send, Math.max(0, this.lookedUpAt + LOOKUP_GAP_MS - performance.now())),
  });
  private lookedUpAt = -LOOKUP_GAP_MS;
  private announcements = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly store: ApiKeyStore,
    private readonly hub: Hub,
    private readonly log: Log,
  ) {
    hub.watch(KEYS, () => {
      this.announcements++;
      this.recheck();
    });
  }

  /** No promise for a key that is in use. */
  find(secret: string): Caller | Promise<Caller | undefined> {
    const hash = hashOf(secret);
    const known = this.byHash.get(hash);
    const time = performance.now();
    if (known === undefined || time - known.checkedAt > TRUST_MS) return this.lookups.load(hash);
    known.usedAt = time;
    return known.caller;
  }

  /** For a caller that `find` gave a while ago. */
  isRevoked(caller: Caller): boolean {
    return this.revoked.has(caller);
  }

  /** Calls back when that key is revoked. Gives the function that ends the watch. */
  watch(id: string, onRevoked: () => void): () => void {
    const group = this.watchers.get(id) ?? new Set();
    this.watchers.set(id, group.add(onRevoked));
    this.recheckLater();
    return () => {
      if (group.delete(onRevoked) && group.size === 0) this.watchers.delete(id);
    };
  }

  /** Ends a revoked key's use here at once, and tells the other instances. */
  announceRevoked(id: string): void {
    this.drop(new Set([id]));
    this.hub.announce(KEYS);
  }

  private async lookUp(hashes: readonly string[]): Promise<(Caller | undefined)[]> {
    const { announcements } = this;
    const time = performance.now();
    this.lookedUpAt = time;
    const rows = await this.store.findUnrevoked(hashes);
    // The rows may be from before that revocation.
    if (this.announcements !== announcements) return Promise.all(hashes.map((hash) => this.lookups.load(hash)));
    const found = new Map<string, Caller>();
    for (const row of rows) {
      const caller = this.byHash.get(row.hash)?.caller ?? callerOf(row);
      this.byHash.set(row.hash, { id: row.id, caller, checkedAt: time, usedAt: time });
      found.set(row.hash, caller);
    }
    this.recheckLater();
    return hashes.map((hash) => found.get(hash));
  }

  private recheckLater(): void {
    if (this.hub.isClosed || this.byHash.size + this.watchers.size === 0) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.recheck();
    }, RECHECK_MS).unref();
  }

  private recheck(): void {
    void this.rechecks.run(KEYS, async () => {
      try {
        await this.dropRevoked();
      } catch (error) {
        if (!this.hub.isClosed) this.log.warn(describeFault(error), "Could not check whether keys have been revoked.");
      }
      this.recheckLater();
    });
  }

  private async dropRevoked(): Promise<void> {
    const time = performance.now();
    for (const [hash, { id, usedAt }] of this.byHash) {
      if (time - usedAt > IDLE_MS && !this.watchers.has(id)) this.byHash.delete(hash);
    }
    const checked = [...this.byHash.values()];
    const ids = [...new Set([...checked.map(({ id }) => id), ...this.watchers.keys()])];
    if (ids.length === 0 || this.hub.isClosed) return;
    const unrevoked = await this.store.unrevokedAmong(ids);
    for (const known of checked) known.checkedAt = time;
    this.drop(new Set(ids.filter((id) => !unrevoked.has(id))));
  }

  private drop(ids: Set<string>): void {
    for (const [hash, { id, caller }] of this.byHash) {
      if (!ids.has(id)) continue;
      this.byHash.delete(hash);
      this.revoked.add(caller);
    }
    for (const id of ids) for (const onRevoked of this.watchers.get(id) ?? []) onRevoked();
  }
}
