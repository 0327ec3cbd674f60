import type { Plugin } from "graphql-yoga";
import { GRAPHQL_PATH, pathOf, type Service } from "./service.js";

const TEXT = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store" };

/** Answers every request that is not for GraphQL. None of these needs the key. */
export function useRoutes({ runtime }: Service): Plugin {
  return {
    onRequest({ url, fetchAPI, endResponse }): void | Promise<void> {
      const answer = (status: number, text: string): void =>
        endResponse(new fetchAPI.Response(`${text}\n`, { status, headers: { ...TEXT } }));
      switch (pathOf(url.pathname)) {
        case GRAPHQL_PATH:
          return;
        case "/healthz":
          return answer(200, "alive");
        case "/readyz":
          return runtime.isReady().then((isReady) => (isReady ? answer(200, "ready") : answer(503, "not ready")));
        default:
          return answer(404, `Nothing is here. The API is at ${GRAPHQL_PATH}.`);
      }
    },
  };
}
