// Answers each request with its own body, at /after/N that many milliseconds late. It runs as a process of its own, as
// a real service would.
import { createServer } from "node:http";

createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  const answer = () => response.setHeader("content-type", "application/json").end(Buffer.concat(chunks));
  const isLate = request.url.startsWith("/after/");
  request.on("end", isLate ? () => setTimeout(answer, Number(request.url.slice("/after/".length))) : answer);
}).listen(Number(process.argv[2]), "127.0.0.1");
