import { expect, onTestFinished, test } from "vitest";
import { createStepgraph } from "../../src/index.js";
import { Relay } from "../chaos/relay.js";
import { newDatabaseLocation, serverUrl } from "../support/database.js";
import { PATIENCE_MS } from "../support/runtime.js";

test.runIf(serverUrl).each([
  ["the check of the secret key", /from "stepgraph"\."secrets"/],
  ["the first heartbeat", /with beat as/],
])("a start whose connection drops at %s is refused as UNAVAILABLE", async (_, statement) => {
  const { url } = (await newDatabaseLocation()) as { url: string };
  const relay = new Relay(url);
  onTestFinished(() => relay.close());
  const databaseUrl = await relay.open();
  void relay.loseReplyTo(statement, PATIENCE_MS);
  await expect(createStepgraph({ databaseUrl, secretKey: "k".repeat(32) })).rejects.toMatchObject({
    code: "UNAVAILABLE",
    message: expect.stringContaining("Cannot use the database"),
  });
});
