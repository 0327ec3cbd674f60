import { expect, test } from "vitest";
import { type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();
const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];

const secretOf = async ({ secrets }: TestRuntime, tenant: string, name: string) =>
  (await secrets.readFor(tenant, { secrets: [name] })).get(name);

test("a start with the old key as the spare one moves every tenant's secrets to the new key", async () => {
  const before = await world.open({ secretKey: OLD });
  await Promise.all(
    Array.from({ length: 510 }, (_, index) => before.secrets.set(`t${index % 3}`, `S${index}`, `v${index}`)),
  );
  const listed = await before.secrets.list("t0");

  await (await world.open({ secretKey: NEW, spareSecretKey: OLD })).recover();
  const after = await world.open({ secretKey: NEW });
  expect([await secretOf(after, "t0", "S0"), await secretOf(after, "t2", "S509")]).toEqual(["v0", "v509"]);
  expect(await after.secrets.list("t0")).toEqual(listed);
  await expect(world.open({ secretKey: OLD })).rejects.toThrow(/another key/);
});

test("instances at the first two steps read each other's secrets, and the last step is refused while one is left behind", async () => {
  const first = await world.open({ secretKey: OLD, spareSecretKey: NEW });
  const second = await world.open({ secretKey: NEW, spareSecretKey: OLD });
  await Promise.all([second.secrets.set("default", "A", "a"), first.secrets.set("default", "B", "b")]);
  expect([await secretOf(first, "default", "A"), await secretOf(second, "default", "B")]).toEqual(["a", "b"]);
  await expect(world.open({ secretKey: NEW })).rejects.toThrow(/STEPGRAPH_SPARE_SECRET_KEY/);
});

test.runIf(process.env.TEST_DATABASE_URL)("an instance joins only those with which it can share secrets", async () => {
  const join = (secretKey: string, spareSecretKey?: string) =>
    world.open({ secretKey, spareSecretKey, takeoverMs: 60_000 });
  const original = await join(OLD);
  await original.secrets.set("default", "A", "a");
  await expect(join(NEW, OLD)).rejects.toThrow(/different secret key/);
  expect(await secretOf(original, "default", "A")).toBe("a");

  await join(OLD, NEW);
  await original.close(0);
  expect(await secretOf(await join(NEW, OLD), "default", "A")).toBe("a");
});
