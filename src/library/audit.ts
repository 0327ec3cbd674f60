import { z } from "zod";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { AUDIT_ACTIONS, AUDIT_OUTCOMES, type AuditAction, type AuditOutcome } from "../store/audit-terms.js";
import type { Access } from "./access.js";
import { checked } from "./arguments.js";

export interface AuditEntry {
  id: string;
  at: Date;
  action: AuditAction;
  /** UNKNOWN is an action that is under way or was cut off: it may have taken effect. */
  outcome: AuditOutcome;
  errorCode: string | null;
  actor: string;
  keyName: string | null;
  /** The id of what it concerns, or a secret's name. */
  target: string | null;
  detail: string | null;
}

export interface AuditFilter {
  action?: AuditAction;
  outcome?: AuditOutcome;
  actor?: string;
  target?: string;
  /** At this time or later. */
  since?: Date;
  /** Before this time. */
  until?: Date;
}

export interface AuditCalls {
  /** Newest first. */
  list(filter?: AuditFilter): AsyncIterable<AuditEntry>;
}

const time = z
  .date()
  .transform((date) => date.toISOString())
  .optional();
const filterSchema = z.strictObject({
  action: z.enum(AUDIT_ACTIONS).optional(),
  outcome: z.enum(AUDIT_OUTCOMES).optional(),
  actor: z.string().optional(),
  target: z.string().optional(),
  since: time,
  until: time,
});

export function auditCalls(access: Access): AuditCalls {
  return {
    list: (filter = {}) =>
      access.list(
        ({ audit }, after) => audit.list(DEFAULT_TENANT, { ...checked(filterSchema, filter, "filter"), after }),
        ({ tenant: _tenant, ...entry }) => entry,
      ),
  };
}
