// Stands in for the services that the examples call: node examples/demo-api.mjs [PORT]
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
const ORDERS = [
  { id: "A-1001", customer: "c1", status: "delivered", items: ["kettle"], totalCents: 5395, refunds: new Map() },
  { id: "A-1002", customer: "c1", status: "shipped", items: ["tea", "tea"], totalCents: 2195, refunds: new Map() },
];
let scored = 0;

/** A refund that is sent again under its idempotency key is paid once. */
async function answerForOrder(request, id, customer) {
  const order = ORDERS.find((each) => each.id === id && each.customer === customer);
  if (order === undefined) return [404, { error: "no_such_order" }];
  if (request.method === "GET") return [200, { ...order, refunds: [...order.refunds.values()] }];
  const { cents } = await json(request);
  const refunds = new Map(order.refunds).set(request.headers["idempotency-key"], cents);
  const refundedCents = [...refunds.values()].reduce((sum, each) => sum + each, 0);
  if (!(cents > 0 && refundedCents <= order.totalCents)) return [422, { error: "amount_not_refundable" }];
  order.refunds = refunds;
  return [200, { refundedCents }];
}

async function answer(request) {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const { authorization } = request.headers;
  if (pathname.startsWith("/orders/"))
    return answerForOrder(request, pathname.split("/")[2], searchParams.get("customer"));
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
