import { onTestFinished } from "vitest";
import { createHttpClient } from "../../../src/adapters/http/guarded-client.js";
import type { HttpRequest } from "../../../src/graph/http-client.js";
import { DEFAULT_LIMITS } from "../../../src/values/limits.js";
import { startMockService } from "../../support/mock-service.js";

/** A mock service that closes with the test. */
export async function openMock() {
  const mock = await startMockService();
  onTestFinished(() => mock.close());
  return mock;
}

/** A real client that closes with the test. */
export function openClient({ allowHosts = ["127.0.0.1"], maxValueBytes = DEFAULT_LIMITS.maxValueBytes } = {}) {
  const client = createHttpClient({ allowHosts, limits: { ...DEFAULT_LIMITS, maxValueBytes } });
  onTestFinished(() => client.close());

  async function send(url: string, request: Partial<HttpRequest> = {}) {
    const { signal } = new AbortController();
    const reply = await client.request({ url: new URL(url), method: "GET", headers: {}, signal, ...request });
    return { ...reply, text: Buffer.from(reply.body).toString() };
  }
  return { ...client, send };
}
