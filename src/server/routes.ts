import type { Plugin } from "graphql-yoga";
import { checkHealth, PLAIN_TEXT, type PlainAnswer } from "./health.js";
import { answerMetrics, METRICS_PATH } from "./metrics.js";
import { GRAPHQL_PATH, pathOf, type Service } from "./service.js";

/** Answers every request that is not for GraphQL. Of these, only metrics need a key. */
export function useRoutes(service: Service): Plugin {
  const { runtime } = service;
  return {
    onRequest({ url, request, fetchAPI, endResponse }): void | Promise<void> {
      const path = pathOf(url.pathname);
      if (path === GRAPHQL_PATH) return;
      if (path === METRICS_PATH) {
        return answerMetrics(service, request.method, request.headers.get("authorization")).then(({ text, ...init }) =>
          endResponse(new fetchAPI.Response(text, init)),
        );
      }
      const answer = ([status, text]: PlainAnswer): void =>
        endResponse(new fetchAPI.Response(`${text}\n`, { status, headers: { ...PLAIN_TEXT } }));
      return (
        checkHealth(runtime, path)?.then(answer) ?? answer([404, `Nothing is here. The API is at ${GRAPHQL_PATH}.`])
      );
    },
  };
}
