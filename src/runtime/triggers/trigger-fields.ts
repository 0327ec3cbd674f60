import { NO_SECRETS, readSecret, type SecretValues } from "../../engine/task-view.js";
import type { ExpressionScope } from "../../expression/scope.js";
import { keyTemplateOf, mapTemplates, referencesOf } from "../../nodes/triggers/template.js";
import { type Json, toText } from "../../values/json.js";
import type { Secrets } from "../services/secrets.js";

/** What a trigger's templates read as `$input`, `$trigger` and `$secrets`. */
export interface Occasion {
  input?: Json;
  trigger?: Json;
  secrets?: SecretValues;
}

function scopeOf({ input = null, trigger = null, secrets = NO_SECRETS }: Occasion): ExpressionScope {
  return {
    node: () => null,
    builtin(name): Json {
      if (name === "$now") return new Date().toISOString();
      return name === "$input" ? input : trigger;
    },
    secret: (name) => readSecret(secrets, name),
  };
}

/** Fills in a trigger's field, outside any run. Throws a `NodeError`. */
export function fillField(written: Json, occasion: Occasion): Json {
  const scope = scopeOf(occasion);
  return mapTemplates(written, (template) => template.evaluate(scope));
}

/** For a key or an id. Undefined where the field is left out or gives null; a null within its text is refused. */
export function fillText(written: string | undefined, occasion: Occasion): string | undefined {
  const value = written ? keyTemplateOf(written).evaluate(scopeOf(occasion)) : (written ?? null);
  return value === null ? undefined : toText(value);
}

/** Fills in a `secretField` from the secrets as they are stored now. Throws a `NodeError` if one is missing. */
export async function fillSecret(secrets: Secrets, tenant: string, written: string): Promise<string> {
  const names = referencesOf(written).map(({ name }) => name);
  return toText(fillField(written, { secrets: await secrets.readFor(tenant, { secrets: names }) }));
}
