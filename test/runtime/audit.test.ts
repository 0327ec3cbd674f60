import { expect, test } from "vitest";
import { actingAs } from "../../src/runtime/audit/acting.js";
import { atEveryStatement, FAULTS } from "../support/faults.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();
let serial = 0;

test.each(FAULTS)(
  "what took effect is listed, and nothing else reads DONE, whatever statement fails (%#)",
  async (fault) => {
    const seen = new Set<string>();
    await atEveryStatement(world, fault, async (runtime) => {
      const target = `SECRET_${serial++}`;
      return {
        act: () => actingAs(runtime, { id: "ada" }).secrets.set("default", target, "a long enough value"),
        async check(after) {
          const isSet = (await after.secrets.list("default")).some(({ name }) => name === target);
          const outcome = (await after.audit.list("default", { target })).edges[0]?.node.outcome ?? "unlisted";
          expect(isSet ? ["DONE", "UNKNOWN"] : ["UNKNOWN", "unlisted"]).toContain(outcome);
          seen.add(outcome);
        },
      };
    });
    expect([...seen]).toEqual(expect.arrayContaining(["UNKNOWN", "DONE"]));
  },
);
