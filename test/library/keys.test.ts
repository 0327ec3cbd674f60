import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ensureKey, findKey } from "../../src/library/keys.js";
import { checkSettings } from "../../src/library/settings.js";
import { newFolder } from "../support/database.js";

const settingsFor = (data: string, secretKey?: string) => checkSettings({ data, secretKey }, String);

test("those who make a key at once all get the same one, in a file that only the owner reads", async () => {
  const data = join(await newFolder(), "new/data");
  const keys = await Promise.all(Array.from({ length: 8 }, () => ensureKey(settingsFor(data), "secretKey")));
  expect(new Set(keys)).toEqual(new Set([readFileSync(join(data, "secret.key"), "utf8").trim()]));
  expect(keys[0]).toMatch(/^[0-9a-f]{64}$/);
  expect(readdirSync(data)).toEqual(["secret.key"]);
  expect([statSync(data).mode & 0o777, statSync(join(data, "secret.key")).mode & 0o777]).toEqual([0o700, 0o600]);
});

test("a key that is given is not written", async () => {
  const data = await newFolder();
  expect(await ensureKey(settingsFor(data, "k".repeat(32)), "secretKey")).toBe("k".repeat(32));
  expect(readdirSync(data)).toEqual([]);
});

test("a key file that an editor saved again gives the same key", async () => {
  const data = await newFolder();
  writeFileSync(join(data, "secret.key"), `\uFEFF${"k".repeat(32)}\r\n`);
  expect(await findKey(settingsFor(data), "secretKey")).toBe("k".repeat(32));
});

test("a damaged key file is refused, and never replaced", async () => {
  const data = await newFolder();
  writeFileSync(join(data, "secret.key"), "");
  await expect(ensureKey(settingsFor(data), "secretKey")).rejects.toThrow(/secret\.key must have at least 32/);
  expect(readFileSync(join(data, "secret.key"), "utf8")).toBe("");
  symlinkSync(join(data, "unmounted"), join(data, "admin.key"));
  await expect(ensureKey(settingsFor(data), "adminKey")).rejects.toThrow(/Cannot write .*admin\.key/);
});
