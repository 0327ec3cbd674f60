import { expect, it } from "vitest";
import { chain, node } from "../support/graph.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const naming = (workflowId: string, onFailure: string) => ({
  ...chain({ child: node("subworkflow", { workflowId }) }),
  settings: { onFailure },
});

it("a save warns of a name that is no workflow's id or key in its tenant, and a load does not", async () => {
  const { workflows, publish } = await world.open();
  const [own, foreign] = [await publish(chain({})), await publish(chain({}), "other")];
  await workflows.load("default", "alert", chain({}));

  expect((await workflows.create("default", naming(own.id, "alert"))).diagnostics).toEqual([]);
  expect((await workflows.create("default", naming("{{ start.id }}", own.id))).diagnostics).toEqual([]);
  expect(await workflows.update(own, naming(foreign.id, "alrt"))).toMatchObject({
    workflow: { latestVersion: 2 },
    diagnostics: [
      { severity: "WARNING", field: "settings.onFailure", message: expect.stringContaining('"alrt"') },
      { severity: "WARNING", field: "config.workflowId", nodeIds: ["child"] },
    ],
  });
  expect((await workflows.load("default", "early", naming("later", "later"))).diagnostics).toEqual([]);
});
