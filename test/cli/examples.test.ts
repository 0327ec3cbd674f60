import { expect, test } from "vitest";
import { PROJECT, stepgraph } from "../support/server-process.js";

async function outputOf(name: string, input: object) {
  const args = ["run", `examples/${name}.json`, "--input", JSON.stringify(input)];
  const { code, stdout, stderr } = await stepgraph(args, { cwd: PROJECT });
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain("warning");
  return JSON.parse(stdout);
}

test("greet says hello", async () => {
  expect(await outputOf("greet", { name: "Ada" })).toEqual({ greeting: "Hello Ada" });
});

test("a large order gets the discount", async () => {
  expect(await outputOf("order", {})).toEqual({
    customer: "Ada",
    adjustment: { reason: "10% off", cents: -1170 },
    totalCents: 10_530,
    grams: 2000,
  });
});

test("a small order pays for shipping", async () => {
  const items = [{ sku: "tea", cents: 850, quantity: 2, grams: 100 }];
  expect(await outputOf("order", { customer: "Bo", items })).toEqual({
    customer: "Bo",
    adjustment: { reason: "shipping", cents: 495 },
    totalCents: 2195,
    grams: 200,
  });
});

test("reminder reminds, and then escalates", async () => {
  expect(await outputOf("reminder", { invoice: "INV-7", delayMs: 5 })).toEqual({
    sent: ["INV-7 is due", "INV-7 is overdue"],
  });
});
