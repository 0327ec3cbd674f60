// Loaded into each instance, so that the service can tell which process a call came from.
import { subscribe } from "node:diagnostics_channel";

subscribe("undici:request:create", ({ request }) => request.addHeader("x-caller", String(process.pid)));
