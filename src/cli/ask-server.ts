import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { findKey, keyFile } from "../library/keys.js";
import { readSettings } from "./environment.js";

export interface ServerFlags {
  server: string;
  data?: string;
}

interface Reply<Value> {
  data?: Record<string, Value | null> | null;
  errors?: { message: string; extensions?: { code?: string } }[];
}

function endpointOf(server: string): URL {
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.username !== "" || url.password !== "") {
    throw new StepgraphError("BAD_USER_INPUT", "--server must be a URL without a user, such as http://127.0.0.1:4000.");
  }
  url.pathname = url.pathname.replace(/(\/graphql)?\/?$/, "/graphql");
  return url;
}

async function readKey(data: string | undefined): Promise<string> {
  const settings = readSettings(data);
  const key = await findKey(settings, "adminKey");
  if (key !== undefined) return key;
  const mend = "Set STEPGRAPH_ADMIN_KEY, or give the server's folder with --data.";
  throw new StepgraphError("BAD_USER_INPUT", `There is no key in ${keyFile(settings, "adminKey")}. ${mend}`);
}

/** The value of an operation's one root field. Commands ask a running server, which holds the embedded database's lock. */
export async function askServer<Value>(
  { server, data }: ServerFlags,
  query: string,
  variables: object,
): Promise<Value> {
  const url = endpointOf(server);
  const key = await readKey(data);
  let reply: Reply<Value> | null;
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify({ query, variables }),
      redirect: "error",
    });
    reply = (await response.json()) as Reply<Value> | null;
  } catch (error) {
    const reason = messageOf((error as Error).cause ?? error);
    const mend = "Start `stepgraph serve`, or give its address with --server.";
    throw new StepgraphError("UNAVAILABLE", `No Stepgraph answers at ${url} (${reason}). ${mend}`);
  }
  const [value] = Object.values(reply?.data ?? {});
  if (value !== undefined && value !== null) return value;
  const refusal = reply?.errors?.[0];
  const code = refusal?.extensions?.code === "BAD_USER_INPUT" ? "BAD_USER_INPUT" : "CONFLICT";
  throw new StepgraphError(code, refusal?.message ?? `${url} gave no answer.`);
}
