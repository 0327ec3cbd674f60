import type { Plugin } from "graphql-yoga";
import { checkHealth, PLAIN_TEXT, type PlainAnswer } from "./health.js";
import { GRAPHQL_PATH, pathOf, type Service } from "./service.js";

/** Answers every request that is not for GraphQL. None of these needs the key. */
export function useRoutes({ runtime }: Service): Plugin {
  return {
    onRequest({ url, fetchAPI, endResponse }): void | Promise<void> {
      const path = pathOf(url.pathname);
      if (path === GRAPHQL_PATH) return;
      const answer = ([status, text]: PlainAnswer): void =>
        endResponse(new fetchAPI.Response(`${text}\n`, { status, headers: { ...PLAIN_TEXT } }));
      return (
        checkHealth(runtime, path)?.then(answer) ?? answer([404, `Nothing is here. The API is at ${GRAPHQL_PATH}.`])
      );
    },
  };
}
