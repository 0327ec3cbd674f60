import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { VARIABLES } from "../../src/cli/environment.js";
import { compile } from "../../src/graph/compile.js";
import { registryWith } from "../../src/nodes/custom.js";
import { PROJECT } from "../support/server-process.js";

const read = (path: string) => readFileSync(join(PROJECT, path), "utf8");
const pages = ["README.md", ...readdirSync(join(PROJECT, "docs")).map((name) => `docs/${name}`)];
const withoutCode = (text: string) => text.replace(/^```.*?^```/gms, "");

function anchorsOf(path: string): string[] {
  const headings = [...withoutCode(read(path)).matchAll(/^#+ (.*)$/gm)].map(([, heading = ""]) => heading);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.for(pages)("every link in %s leads to a file and a heading", (page) => {
  const prose = withoutCode(read(page)).replace(/`[^`\n]*`/g, "");
  const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const path = file ? join(dirname(page), file) : page;
    return !existsSync(join(PROJECT, path)) || (anchor && !anchorsOf(path).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the README lists every page", () => {
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("every variable is in the manual", () => {
  const manual = read("docs/cli.md") + read("docs/concepts.md");
  expect(Object.values(VARIABLES).filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test("every code that the source reports is explained", () => {
  const files = readdirSync(join(PROJECT, "src"), { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(".ts"),
  );
  const source = files.map((name) => read(`src/${name}`)).join("\n");
  const reports = /(?:NodeError\(|\.error\(|\.warning\(|\.report\(|code: )\s*"([a-z]+\.[a-z_]+)"/g;
  const codes = new Set([...source.matchAll(reports)].map(([, code]) => code));
  expect(codes).toContain("http.status");
  expect([...codes].filter((code) => !read("docs/concepts.md").includes(`\`${code}\``))).toEqual([]);
});

test("the document in the concepts is valid", () => {
  const [, json = ""] = /^```json\n(.*?)^```/ms.exec(read("docs/concepts.md")) ?? [];
  expect(compile(JSON.parse(json), registryWith()).diagnostics).toEqual([]);
});
