// Stands in for the services that nightly.json, pages.json and leads.json call: node examples/demo-api.mjs [PORT]
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const CLIENT = `Basic ${btoa("demo:demo-secret")}`;
const TOKEN = randomUUID();
const PAGE_SIZE = 10;
const CUSTOMERS = Array.from({ length: 25 }, (_, index) => ({ id: index + 1, email: `c${index + 1}@example.com` }));
const LEADS = Array.from({ length: 5000 }, (_, index) => ({
  email: `lead${index}@example.com`,
  ...(index !== 4211 && { company: `Company ${index}` }),
}));
let scored = 0;

async function answer(request) {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const { authorization } = request.headers;
  if (pathname === "/leads") return [200, LEADS];
  if (pathname === "/bill") return [200, { scored }];
  if (pathname === "/score") {
    scored++;
    const { email } = await json(request);
    return [200, { score: /^[^@\s]+@[^@\s.]+\.\S+$/.test(email) ? 0.95 : 0.4 }];
  }
  if (pathname === "/token") {
    if (authorization !== CLIENT) return [401, { error: "invalid_client" }];
    return [200, { access_token: TOKEN, token_type: "Bearer", expires_in: 3600 }];
  }
  if (pathname !== "/customers") return [404, { error: "not_found" }];
  if (authorization !== `Bearer ${TOKEN}`) return [401, { error: "invalid_token" }];
  const from = Number(searchParams.get("cursor"));
  const to = from + PAGE_SIZE;
  return [200, { customers: CUSTOMERS.slice(from, to), nextCursor: to < CUSTOMERS.length ? String(to) : null }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch(() => [400, { error: "invalid_request" }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});
server.listen(Number(process.argv[2] ?? 4010), "127.0.0.1", () => {
  process.stdout.write(`The demo API is at http://127.0.0.1:${server.address().port}\n`);
});
