// Answers each request with its own body. It runs as a process of its own, as a real service would.
import { createServer } from "node:http";

createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => response.setHeader("content-type", "application/json").end(Buffer.concat(chunks)));
}).listen(Number(process.argv[2]), "127.0.0.1");
