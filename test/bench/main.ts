// The benchmark: npm run bench -- [--database embedded|postgres] [--seconds N] [SUITE...]
// Every result is checked. Run it on a quiet machine.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { Bench, type DatabaseKind } from "./bench.js";
import { SUITES } from "./suites.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { database: { type: "string" }, seconds: { type: "string", default: "3" } },
});
const databases = (values.database ? [values.database] : ["embedded", "postgres"]) as DatabaseKind[];
const names = positionals.length > 0 ? positionals : Object.keys(SUITES);
const seconds = Number(values.seconds);

const isKnown = names.every((name) => name in SUITES) && databases.every((kind) => /^(embedded|postgres)$/.test(kind));
if (!isKnown || !(seconds > 0)) {
  console.error(
    `Usage: npm run bench -- [--database embedded|postgres] [--seconds N] [${Object.keys(SUITES).join("|")}]...`,
  );
  process.exit(2);
}
if (databases.includes("postgres") && !process.env.TEST_DATABASE_URL) {
  console.error("Set TEST_DATABASE_URL, or run: .ci/with-postgres npm run bench. Or pass --database embedded.");
  process.exit(2);
}

const rows = new Map<string, Partial<Record<DatabaseKind, number>>>();
const round = (value: number) =>
  (value >= 100 ? Math.round(value) : Number(value.toPrecision(3))).toLocaleString("en-US");

for (const database of databases) {
  for (const name of names) {
    const bench = await Bench.open(database, seconds, (label, value) => {
      rows.set(label, { ...rows.get(label), [database]: value });
      console.error(`${database}: ${label}: ${round(value)}`);
    });
    try {
      await SUITES[name]?.(bench);
    } finally {
      await bench.close();
    }
  }
}

console.log(`| measure | ${databases.join(" | ")} |\n| --- |${" ---: |".repeat(databases.length)}`);
for (const [label, row] of rows) {
  console.log(
    `| ${label} | ${databases.map((kind) => (row[kind] === undefined ? "–" : round(row[kind]))).join(" | ")} |`,
  );
}
console.log(`\n${cpus().length} × ${cpus()[0]?.model}; Node ${process.version}; ${seconds} s a measure.`);
