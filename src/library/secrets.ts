import { z } from "zod";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Access } from "./access.js";
import { checked } from "./arguments.js";
import type { Secret } from "./results.js";

export interface SecretCalls {
  /** Stores it encrypted, for nodes to read as `$secrets.NAME`. */
  set(name: string, value: string): Promise<void>;
  /** Whether there was one. */
  delete(name: string): Promise<boolean>;
  /** By name. */
  list(): Promise<Secret[]>;
}

const text = z.string();

export function secretCalls(access: Access): SecretCalls {
  return {
    set: (name, value) =>
      access.call(({ secrets }) =>
        secrets.set(DEFAULT_TENANT, checked(text, name, "name"), checked(text, value, "value")),
      ),
    delete: (name) => access.call(({ secrets }) => secrets.delete(DEFAULT_TENANT, checked(text, name, "name"))),
    list: () => access.call(({ secrets }) => secrets.list(DEFAULT_TENANT)),
  };
}
