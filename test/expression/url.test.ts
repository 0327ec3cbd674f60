import fc from "fast-check";
import { expect, test } from "vitest";
import { parseUrlTemplate } from "../../src/expression/template.js";
import { refusalOf, scopeOf } from "./evaluation.js";

const url = (template, a, b) => parseUrlTemplate(template).evaluate({ ...scopeOf({ a, b }), secret: () => a });

test.each([
  ["{{ a }}", "https://x.test/a b?c=/", null, "https://x.test/a b?c=/"],
  ["{{ a }}/users/{{ b }}", "https://x.test/v1", "a/b?c", "https://x.test/v1/users/a%2Fb%3Fc"],
  ["{{ a }}{{ b }}", "https://x.test/v1/", "a/b", "https://x.test/v1/a%2Fb"],
  ["https://x.test?q={{ a }}#{{ b }}", "a&b=c", "..", "https://x.test?q=a%26b%3Dc#.."],
  ["https://x.test/?path=/{{ a }}/", "..", null, "https://x.test/?path=/../"],
  ["https://x.test/{{ a }}.json/{{ b }}", "..", "%2e%2e", "https://x.test/...json/%252e%252e"],
  ["https://x.test/../{{ a }}?f={{ b }}", 7, { n: 1 }, "https://x.test/../7?f=%7B%22n%22%3A1%7D"],
  ["https://x.test/{{ a }}", "é\ud800", null, "https://x.test/%C3%A9%EF%BF%BD"],
  ["https://x.test/?key={{ $secrets.KEY }}", "a+b", null, "https://x.test/?key=a%2Bb"],
  ["https://{{ a }}.x.test/{{ b }}", "eu.api", "/", "https://eu.api.x.test/%2F"],
  ["https://{{ a }}-{{ b }}.x.test", "api", 2, "https://api-2.x.test"],
  ["https://{{ a }}/p", "x.test:8080", null, "https://x.test:8080/p"],
  ["https://{{ a }}:{{ b }}/p", "[::1]", 8080, "https://[::1]:8080/p"],
  ["https://api.{{ a }}/p", "x.test", null, "https://api.x.test/p"],
  ["https://{{ a }}:{{ b }}@x.test/", "me@home", "p/w#", "https://me%40home:p%2Fw%23@x.test/"],
  ["http{{ a }}://x.test/", "s", null, "https://x.test/"],
])("%s with %j and %j is %s", (template, a, b, expected) => {
  expect(url(template, a, b)).toBe(expected);
});

test.each([
  ["https://{{ a }}.x.test", "other.test/"],
  ["https://{{ a }}.x.test", "other.test#"],
  ["https://{{ a }}.x.test", "other.test\\"],
  ["https://{{ a }}.x.test", "other.test?"],
  ["https://x.test{{ a }}", ".other.test"],
  ["https://x.test{{ a }}/p", "ing"],
  ["https://x.test{{ a }}", "@other.test"],
  ["https://x.test{{ a }}{{ b }}", ".other.test"],
  ["https://x.test:{{ a }}/", "1@other.test"],
  ["https://api-{{ a }}/", "x.other.test"],
  ["https://{{ a }}/other.test", ""],
  ["http{{ a }}://x.test", "://other.test/"],
  ["{{ 'https://x.test' }}{{ a }}", ".other.test"],
])("%s with %j would change the host", (template, a) => {
  const { code, message } = refusalOf(() => url(template, a));
  expect(code).toBe("expression.invalid");
  expect(message).toMatch(/^In \{\{ a \}\}: the value would change which host/);
});

test.each([
  ["https://x.test/users/{{ a }}/posts", "..", null],
  ["https://x.test/users/{{ a }}?q", ".", null],
  ["https://x.test/users/{{ a }} ", "..", null],
  ["https://x.test/users/{{ a }}{{ b }}", ".", "."],
  ["https://x.test/{{ a }}/.{{ b }}", "ok", null],
  ["https://x.test/users/%{{ a }}", "2E", null],
  ["{{ a }}/{{ b }}", "https://x.test/v1", ".."],
])("%s with %j and %j would leave its path", (template, a, b) => {
  const { code, message } = refusalOf(() => url(template, a, b));
  expect(code).toBe("expression.invalid");
  expect(message).toContain("segment");
});

test("a refusal does not quote the value", () => {
  expect(refusalOf(() => url("https://{{ $secrets.KEY }}.x.test", "s3cr3t/")).message).not.toContain("s3cr3t");
});

test("whatever the values, the URL keeps its host, its path's shape and its query", () => {
  const piece = fc.constantFrom(..."/\\?#@:%&= \t。／".split(""), ".", "..", "%2e", "other.test", "a", "b", "1");
  const value = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(""));
  let accepted = 0;
  fc.assert(
    fc.property(value, value, (a, b) => {
      let filled: URL;
      try {
        filled = new URL(url("https://{{ a }}.x.test/users/{{ b }}/posts?q={{ b }}&last=1", a, b));
      } catch (error) {
        expect(["expression.invalid", "ERR_INVALID_URL"]).toContain(error.code);
        return;
      }
      accepted++;
      expect(filled.host).toMatch(/\.x\.test$/);
      expect(filled.pathname.split("/").map(decodeURIComponent)).toEqual(["", "users", b, "posts"]);
      expect(Object.fromEntries(filled.searchParams)).toEqual({ q: b, last: "1" });
    }),
    { seed: 7, numRuns: 3000 },
  );
  expect(accepted).toBeGreaterThan(600);
});
