import { isRefusal } from "../../errors/stepgraph-error.js";
import type { AuditEntry, AuditQuery, AuditStore } from "../../store/audit.js";
import type { AuditAction, AuditOutcome } from "../../store/audit-terms.js";
import { isId, type Ref } from "../../store/ids.js";
import type { Actor } from "../access/actor.js";
import { describeFault, type Log } from "../log.js";
import { type Page, type PageRequest, readPage } from "../services/page.js";
import { timeOf } from "../services/time-filter.js";

/** What someone sets out to do. It holds names only. */
export interface Deed {
  tenant: string;
  action: AuditAction;
  target?: string;
  detail?: string;
}

/** What the result tells beyond the deed. The outcome is DONE by default. */
export interface Ending extends Pick<Deed, "target" | "detail"> {
  outcome?: AuditOutcome;
  errorCode?: string;
}

export interface AuditFilter extends PageRequest, Omit<AuditQuery, "since" | "until"> {
  /** ISO 8601 text. The first is part of the range, the second is not. */
  since?: string;
  until?: string;
}

const MAX_NAME_LENGTH = 300;

/** A refused call may have named anything, and an entry must fit its columns and indexes. */
function fitted(name: string | undefined): string | undefined {
  return name?.slice(0, MAX_NAME_LENGTH).toWellFormed().replaceAll("\0", "\ufffd");
}

/**
 * An entry is committed as UNKNOWN before its action begins, and gets its outcome afterwards. So no crash can leave an
 * action unlisted or a refusal listed as done, whichever transactions and instances the action goes through.
 */
export class AuditTrail {
  constructor(
    private readonly store: AuditStore,
    private readonly log: Log,
  ) {}

  async record<Result>(
    actor: Actor,
    { tenant, action, target, detail }: Deed,
    act: () => Promise<Result>,
    endingOf: (result: Result) => Ending = () => ({}),
  ): Promise<Result> {
    const entry = await this.store.begin({
      tenant,
      action,
      actor: fitted(actor.id) as string,
      keyName: actor.keyName ?? null,
      target: fitted(target) ?? null,
      detail: fitted(detail) ?? null,
    });
    try {
      const result = await act();
      await this.end(entry, endingOf(result));
      return result;
    } catch (error) {
      // After any other failure the action may have taken effect all the same.
      if (isRefusal(error)) await this.end(entry, { outcome: "REFUSED", errorCode: error.code });
      throw error;
    }
  }

  /** Newest first. */
  async list(tenant: string, filter: AuditFilter): Promise<Page<AuditEntry>> {
    const query = {
      ...filter,
      since: timeOf(filter, "since"),
      until: timeOf(filter, "until"),
      actor: fitted(filter.actor),
      target: fitted(filter.target),
    };
    return readPage<AuditEntry>(filter, {
      kind: "audit",
      keyOf: ({ id }) => id,
      isKey: isId,
      read: (limit, before) => this.store.list(tenant, query, limit, before),
    });
  }

  /** The caller is owed the action's own result, even if this can't be written. */
  private async end(entry: Ref, { outcome = "DONE", target, detail, errorCode }: Ending): Promise<void> {
    try {
      await this.store.end(entry, { outcome, errorCode, target: fitted(target), detail: fitted(detail) });
    } catch (error) {
      this.log.warn(
        { entryId: entry.id, outcome, ...describeFault(error) },
        "An entry of the audit trail stays UNKNOWN.",
      );
    }
  }
}
