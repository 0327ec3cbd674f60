import { z } from "zod";
import type { ApiKey, NewApiKey } from "../runtime/access/api-keys.js";
import { OPERATOR, SCOPES, type Scope } from "../runtime/access/caller.js";
import type { Access } from "./access.js";
import { checked, refOf } from "./arguments.js";

export interface KeyOptions {
  scopes: readonly Scope[];
  /** `default` by default. */
  tenant?: string;
  name?: string;
  expiresAt?: Date;
}

/** The keys that clients of the API send. The library acts as the operator. */
export interface KeyCalls {
  /** Its `secret` is never shown again. */
  create(options: KeyOptions): Promise<NewApiKey>;
  /** Newest first; those of all tenants, unless one is named. */
  list(filter?: { tenant?: string }): AsyncIterable<ApiKey>;
  /** False if it was revoked before. */
  revoke(id: string): Promise<boolean>;
}

const filterOptions = z.strictObject({ tenant: z.string().optional() });

const keyOptions = filterOptions.extend({
  scopes: z.array(z.enum(SCOPES)),
  name: z.string().optional(),
  expiresAt: z.date().optional(),
});

export function keyCalls(access: Access): KeyCalls {
  return {
    create: (options) =>
      access.call(({ keys }) => {
        const { expiresAt, ...request } = checked(keyOptions, options);
        return keys.create(OPERATOR, { ...request, expiresAt: expiresAt?.toISOString() });
      }),
    list: (filter = {}) =>
      access.list(
        ({ keys }, after) => keys.list(OPERATOR, { ...checked(filterOptions, filter, "filter"), after }),
        (key) => key,
      ),
    revoke: (id) => access.call(({ keys }) => keys.revoke(OPERATOR, refOf(id).id)),
  };
}
