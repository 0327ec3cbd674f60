import { expect, test } from "vitest";
import { mayConnect, parseAllowHosts } from "../../../src/adapters/http/allow-hosts.js";
import { StepgraphError } from "../../../src/errors/stepgraph-error.js";

test.each([
  // entry, the URL's host, the address that it stands for, port, allowed
  ["", "example.com", "8.8.8.8", 443, true],
  ["", "example.com", "10.0.0.1", 443, false],
  ["10.0.0.1", "10.0.0.1", "10.0.0.1", 80, true],
  ["10.0.0.1", "db.internal", "10.0.0.1", 80, true],
  ["10.0.0.1", "::ffff:a00:1", "::ffff:a00:1", 80, true],
  ["10.0.0.1", "10.0.0.2", "10.0.0.2", 80, false],
  ["10.0.0.1:8080", "10.0.0.1", "10.0.0.1", 8080, true],
  ["10.0.0.1:8080", "10.0.0.1", "10.0.0.1", 8081, false],
  [" DB.Internal ", "db.internal", "10.0.0.1", 80, true],
  ["db.internal", "db.internal.", "fd00::1", 80, true],
  ["db.internal.", "db.internal", "10.0.0.1", 80, true],
  ["db.internal", "other.db.internal", "10.0.0.1", 80, false],
  ["db.internal", "10.0.0.1", "10.0.0.1", 80, false],
  ["db.internal:80", "db.internal", "10.0.0.1", 80, true],
  ["db.internal:80", "db.internal", "10.0.0.1", 443, false],
  ["my_service", "my_service", "172.18.0.2", 80, true],
  ["bücher.internal", "xn--bcher-kva.internal", "10.0.0.1", 80, true],
  ["::1", "::1", "::1", 80, true],
  ["::1", "127.0.0.1", "127.0.0.1", 80, false],
  ["[0:0:0:0:0:0:0:1]", "::1", "::1", 80, true],
  ["[::1]:8080", "::1", "::1", 8080, true],
  ["[::1]:8080", "::1", "::1", 80, false],
  ["10.1.0.0/16", "db.internal", "10.1.255.255", 80, true],
  ["10.1.0.0/16", "db.internal", "10.2.0.0", 80, false],
  ["fd00::/8", "db.internal", "fd12::1", 80, true],
  ["::/0", "db.internal", "::ffff:10.0.0.1", 80, false],
])("with the entry %j, %s at %s port %i is allowed: %s", (entry, hostname, address, port, allowed) => {
  expect(mayConnect(parseAllowHosts([entry]), { hostname, address, port })).toBe(allowed);
});

test.each([
  "http://db.internal",
  "db.internal/path",
  "*",
  "*.internal",
  "one two",
  "one;two",
  "user@db.internal",
  "db..internal",
  "db.internal:",
  "db.internal:0",
  "db.internal:65536",
  "db.internal:http",
  ":8080",
  "8080",
  "10.1",
  "010.0.0.1",
  "10.0.0.256",
  "10.0.0.0/33",
  "10.0.0.0/",
  "10.0.0.0/8:80",
  "fd00::/129",
  "[db.internal]",
])("the entry %j is refused by name", (entry) => {
  const parse = () => parseAllowHosts(["127.0.0.1", entry]);
  expect(parse).toThrow(StepgraphError);
  expect(parse).toThrow(`STEPGRAPH_ALLOW_HOSTS has the entry ${JSON.stringify(entry)}`);
});
