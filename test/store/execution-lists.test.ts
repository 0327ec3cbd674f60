import { expect, test } from "vitest";
import type { BasisLink, Execution } from "../../src/store/executions.js";
import { newId } from "../../src/store/ids.js";
import { encodeAppend } from "../../src/store/journal/append.js";
import { Packer } from "../../src/store/journal/packer.js";
import { createStore } from "../../src/store/store.js";
import { chain } from "../support/graph.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

test("a commit stores the basis and the failed node, whatever its id holds, and only a retry is listed as one", async () => {
  const runtime = await world.open();
  const first = await runtime.run(chain({}));
  const store = createStore(world.database);
  const nodeId = "a\0\x1f,{";
  const commit = async (basis: BasisLink) => {
    const error = { code: "fail", message: "No.", nodeId };
    const last = { kind: "ended", at: 0, status: "FAILED", output: null, error } as const;
    const execution: Execution = { ...first, id: newId(), status: "FAILED", basis, last };
    const admission = { revision: 1, idempotencyKey: undefined, gate: undefined };
    const rest = { owned: false, wasRunning: false, wakeAt: undefined, admission, waits: undefined };
    const append = { execution, epoch: 1, from: { position: 0, seq: 0 }, records: [last], ...rest };
    await store.commit.send([encodeAppend(append, new Packer())]);
    return { id: execution.id, basis };
  };
  const [retry, replay] = [
    await commit({ id: first.id, kind: "RETRY" }),
    await commit({ id: first.id, kind: "REPLAY" }),
  ];

  const list = async (filter: object, tenant = first.tenant) =>
    (await runtime.executions.list(tenant, filter)).edges.map(({ node }) => node);
  expect(await list({ failedNodeId: nodeId })).toMatchObject([replay, retry]);
  expect(
    await Promise.all([list({ retryOf: first.id }), list({ retryOf: retry.id }), list({ retryOf: first.id }, "other")]),
  ).toMatchObject([[retry], [], []]);
});
