import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { findKey, keyFile } from "../library/keys.js";
import { readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { printableLines } from "./terminal.js";

export interface ExportFlags {
  server: string;
  out?: string;
  data?: string;
}

interface Reply {
  data?: { exportExecution?: string } | null;
  errors?: { message: string }[];
}

const QUERY = "query($id: ID!) { exportExecution(id: $id) }";

function endpointOf(server: string): URL {
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.username !== "" || url.password !== "") {
    throw new StepgraphError("BAD_USER_INPUT", "--server must be a URL without a user, such as http://127.0.0.1:4000.");
  }
  url.pathname = url.pathname.replace(/(\/graphql)?\/?$/, "/graphql");
  return url;
}

async function fetchRecording(url: URL, key: string, id: string): Promise<string> {
  let reply: Reply | null;
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify({ query: QUERY, variables: { id } }),
      redirect: "error",
    });
    reply = (await response.json()) as Reply | null;
  } catch (error) {
    const reason = messageOf((error as Error).cause ?? error);
    const mend = "Start `stepgraph serve`, or give its address with --server.";
    throw new StepgraphError("UNAVAILABLE", `No Stepgraph answers at ${url} (${reason}). ${mend}`);
  }
  if (typeof reply?.data?.exportExecution === "string") return reply.data.exportExecution;
  throw new StepgraphError("CONFLICT", reply?.errors?.[0]?.message ?? `${url} gave no recording.`);
}

/** Asks a running server, since that holds the lock on the embedded database. */
export async function exportExecution(id: string, { server, out, data }: ExportFlags): Promise<number> {
  const url = endpointOf(server);
  const settings = readSettings(data);
  const key = await findKey(settings, "adminKey");
  if (key === undefined) {
    const mend = "Set STEPGRAPH_ADMIN_KEY, or give the server's folder with --data.";
    throw new StepgraphError("BAD_USER_INPUT", `There is no key in ${keyFile(settings, "adminKey")}. ${mend}`);
  }
  const text = await fetchRecording(url, key, id);
  if (out === undefined) {
    process.stdout.write(printableLines(text));
    return EXIT.ok;
  }
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, text);
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `${out}: It cannot be written (${messageOf(error)}).`);
  }
  return EXIT.ok;
}
