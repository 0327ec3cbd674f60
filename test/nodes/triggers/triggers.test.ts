import { expect, it } from "vitest";
import { chain, diagnosticsOf, node, planOf } from "../../support/graph.js";

const inputs = [{ name: "count", type: "number", required: true }];
const withTriggers = (...triggers: unknown[]) => chain({ start: node("start", { inputs, triggers }) });
const schedule = (fields: object) => ({ type: "schedule", cron: "0 3 * * *", input: { count: 1 }, ...fields });
const webhook = (fields: object) => ({ type: "webhook", ...fields });

it.each([
  [schedule({ cron: "0 3 * *" }), /cron must have five fields/],
  [schedule({ cron: "2030-01-01T00:00:00" }), /cron must have five fields/],
  [schedule({ cron: "61 3 * * *" }), /cron is wrong/],
  [schedule({ cron: "0 3 30 2 *" }), /never comes/],
  [schedule({ cron: "{{ $now }}" }), /cron must have five fields/],
  [schedule({ timezone: "Europe/Berlinn" }), /timezone must be an IANA name/],
  [schedule({ timezone: "+01:00" }), /timezone must be an IANA name/],
  [schedule({ input: {} }), /"count" is required/],
  [schedule({ input: { count: "many" } }), /"count" must be a number/],
  [schedule({ input: { count: 1, key: "{{ $secrets.KEY }}" } }), /not \$secrets/],
  [schedule({ conversationId: "" }), /1 to 200 characters/],
  [webhook({ respond: "{{ $input.how }}" }), /respond must be one of/],
  [webhook({ idempotencyKey: "$input.id" }), /must read the request/],
  [webhook({ idempotencyKey: "{{ start.id }}" }), /can read only \$input, \$trigger, \$now, not start/],
  [webhook({ conversationId: "{{ $secrets.KEY }}" }), /not \$secrets/],
  [webhook({ eventKey: "{{ $input. }}" }), /eventKey is wrong/],
  [webhook({ eventKey: "{{ $input.id }}", conversationId: "a" }), /starts no run/],
  [webhook({ signature: { scheme: "stripe", secret: "{{ $input.secret }}" } }), /can read only \$secrets/],
  [webhook({ signature: { scheme: "hmac", secret: "{{ $secrets.KEY }}" } }), /header is required/],
  [webhook({ signatur: {} }), /no use for "signatur"/],
  [{ type: "cron" }, /whose type is "webhook"/],
])("a save refuses %j", (trigger, message) => {
  expect(diagnosticsOf(withTriggers(trigger))).toMatchObject([
    { severity: "ERROR", message: expect.stringMatching(message) },
  ]);
});

it("a workflow takes one webhook", () => {
  expect(diagnosticsOf(withTriggers(webhook({}), webhook({})))[0].message).toMatch(/takes one webhook/);
});

it("a run neither evaluates a trigger's templates nor fetches its secrets", () => {
  const signature = { scheme: "stripe", secret: "{{ $secrets.KEY }}" };
  const plan = planOf(
    withTriggers(
      webhook({ signature, idempotencyKey: "{{ $input.id }}" }),
      schedule({ input: { count: "{{ $now.length }}" } }),
    ),
  );
  expect(plan.secrets).toEqual([]);
  expect(plan.nodes[0].config.constant).toBeDefined();
});
