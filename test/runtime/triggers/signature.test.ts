import { createHmac } from "node:crypto";
import { expect, it } from "vitest";
import type { Signature } from "../../../src/nodes/triggers/webhook.js";
import { verifySignature } from "../../../src/runtime/triggers/signature.js";

const TIME = 1614265330;

function verifier(signature: object, secret: string) {
  const full = { toleranceMs: 300_000, algorithm: "sha256", encoding: "hex", prefix: "", ...signature } as Signature;
  return (body: string, headers: Record<string, string>, seconds = TIME) =>
    () =>
      verifySignature(
        full,
        secret,
        { body: Buffer.from(body), headers: new Map(Object.entries(headers)) },
        seconds * 1000,
      );
}

it("Standard Webhooks' published example passes, and only unchanged and in time", () => {
  const verify = verifier({ scheme: "standard" }, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
  const body = '{"test": 2432232314}';
  const headers = {
    "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "webhook-timestamp": String(TIME),
    "webhook-signature": "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
  };
  expect(verify(body, headers, TIME + 300)).not.toThrow();
  expect(verify(body.replace(" ", ""), headers)).toThrow(/doesn't match/);
  expect(verify(body, { ...headers, "webhook-id": "msg_other" })).toThrow(/doesn't match/);
  expect(verify(body, headers, TIME + 301)).toThrow(/300000 ms/);
  expect(verify(body, headers, TIME - 301)).toThrow(/300000 ms/);
  expect(verifier({ scheme: "standard" }, "whsec_")(body, headers)).toThrow(/must be whsec_/);
});

it("Stripe's header passes by any v1 signature of its time and body, and by no other scheme", () => {
  const verify = verifier({ scheme: "stripe" }, "whsec_abc");
  const sign = (time: unknown) => createHmac("sha256", "whsec_abc").update(`${time}.{}`).digest("hex");
  const sent = (value: string) => ({ "stripe-signature": value });
  expect(verify("{}", sent(`t=${TIME},v1=00,v1=${sign(TIME)},v0=11`))).not.toThrow();
  expect(verify("{}", sent(`t=${TIME},v0=${sign(TIME)}`))).toThrow(/doesn't match/);
  expect(verify("{}", sent(`t=${TIME + 1},v1=${sign(TIME)}`))).toThrow(/doesn't match/);
  expect(verify("{}", sent(`t=${TIME},v1=${sign(TIME)}`), TIME + 301)).toThrow(/300000 ms/);
  expect(verify("{}", sent(`t=soon,v1=${sign("soon")}`))).toThrow(/300000 ms/);
  expect(verify("{}", {})).toThrow(/no Stripe-Signature header/);
});

it("an HMAC passes in its encoding, after its prefix", () => {
  // The second case of RFC 4231.
  const body = "what do ya want for nothing?";
  const hex = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
  const prefixed = verifier({ scheme: "hmac", header: "X-Sum", prefix: "sha256=" }, "Jefe");
  expect(prefixed(body, { "x-sum": `sha256=${hex.toUpperCase()}` })).not.toThrow();
  expect(prefixed(body, { "x-sum": hex })).toThrow(/doesn't match/);
  expect(prefixed(body, { "x-sum": "sha256=5b" })).toThrow(/doesn't match/);
  const inBase64 = verifier({ scheme: "hmac", header: "X-Sum", encoding: "base64" }, "Jefe");
  expect(inBase64(body, { "x-sum": Buffer.from(hex, "hex").toString("base64") })).not.toThrow();
});
