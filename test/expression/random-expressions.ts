import fc from "fast-check";

const text = fc.string({ unit: fc.constantFrom(..."abAB 12,.$&é"), maxLength: 7 });
const number = fc.oneof(fc.integer({ min: -4, max: 9 }), fc.constantFrom(0.5, -1.5, 1000, 1e21, 0.1));
const scalar = fc.oneof(text, number, fc.boolean(), fc.constant(null));
const list = (item) => fc.array(item, { maxLength: 5 });

export const randomValues = fc.record({
  n: number,
  s: text,
  ns: list(number),
  ss: list(text),
  o: fc.record({ a: number, b: text, c: scalar }, { requiredKeys: ["a"], noNullPrototype: true }),
  any: fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value))),
});

/**
 * Each capital word in a form stands for an expression of that type. A field is read only from what cannot be null,
 * where the two languages differ by design, and sort() and reverse() only from copies. A match is copied too:
 * spread into an object, ours gives its items without `index`, `input` and `groups`.
 */
const FORMS = {
  NUM: `(NUM + NUM); (NUM - NUM); (NUM * ANY); (NUM / NUM); (NUM % NUM); (NUM ** 2); (- ANY); (NUM | NUM); (NUM >>> NUM);
    STR.length; LIST.length; STR.indexOf(STR); STR.indexOf(STR, NUM); STR.lastIndexOf(STR); STR.lastIndexOf(STR, NUM);
    STR.search(RE); STR.charCodeAt(NUM); LIST.indexOf(ANY); LIST.indexOf(NUM, NUM); LIST.lastIndexOf(NUM, NUM);
    LIST.lastIndexOf(ANY); NUMS.findIndex(n => BOOL); NUMS.reduce((n, m) => NUM + m, NUM); Math.max(NUM, ...NUMS);
    Math.round(NUM); Math.abs(ANY); Number(ANY); parseInt(STR); (parseFloat(STR) || NUM); (NUMS[NUM] ?? NUM);
    (NUMS.at(NUM) ?? NUM); (BOOL ? NUM : NUM); new Date(NUM * 1e10).getUTCDay()`,
  STR: `(STR + ANY); (NUM + STR); \`<$\u007bANY}>\`; (typeof ANY); String(ANY); JSON.stringify(ANY); JSON.stringify(ANY, null, Math.trunc(NUM));
    STR.slice(NUM); STR.slice(NUM, NUM); STR.substring(NUM, NUM); STR.substr(NUM, NUM); STR.charAt(NUM); STR.trim();
    (STR.at(NUM) ?? STR); (STR[NUM] ?? STR); STR.toUpperCase(); STR.padStart(NUM, STR); STR.repeat(2); STR.concat(ANY, ANY);
    STR.replace(STR, STR); STR.replaceAll(STR, STR); STR.replace(RE, STR); STR.replace(RE, "[$1|$2|$01|$12|$<x>|$\`|$0]");
    STR.replace(RE, s => STR); LIST.join(); LIST.join(STR); NUM.toFixed(2); encodeURIComponent(STR); (STR || STR)`,
  BOOL: `(ANY === ANY); (ANY !== ANY); (ANY == ANY); (NUM != STR); (NUM < NUM); (STR <= STR); (ANY > ANY); (NUM >= NUM); (!ANY);
    (BOOL && BOOL); (BOOL || BOOL); (STR in OBJ); ("b" in OBJ); STR.includes(STR); STR.startsWith(STR, NUM); STR.endsWith(STR);
    RE.test(STR); LIST.includes(ANY); NUMS.some(n => BOOL); STRS.every(s => ANY); Array.isArray(ANY); Boolean(ANY); isNaN(ANY)`,
  NUMS: `[NUM, NUM]; [...NUMS, NUM]; NUMS.map(n => NUM); STRS.map((s, n) => NUM); NUMS.filter(n => BOOL); NUMS.slice(NUM, NUM);
    NUMS.concat(NUM, NUMS); [...NUMS].sort(); NUMS.toSorted((a, b) => b - a); [...NUMS].reverse(); NUMS.flatMap(n => NUMS);
    NUMS.toSpliced(NUM, NUM, NUM); NUMS.toSpliced(NUM); [...new Set(NUMS)]; Array.from({ length: 2 }, (_, n) => NUM)`,
  STRS: `[STR, STR]; [...STR]; STR.split(STR); STR.split(STR, NUM); STR.split(RE); STR.split(RE, NUM); [...(STR.match(RE) ?? [])];
    NUMS.map(String); STRS.map(s => STR); STRS.filter(Boolean); STRS.toSorted(); Object.keys(OBJ)`,
  LIST: "NUMS; NUMS; STRS; [ANY, ANY]; [LIST, [LIST]].flat(NUM); Object.values(OBJ); Object.entries(OBJ)",
  OBJ: "({ a: ANY, b: STR }); ({ ...OBJ, [STR]: ANY }); ({ ...LIST, [NUM]: 1 }); Object.fromEntries(STRS.map(s => [s, ANY]))",
  ANY: `NUM; NUM; STR; STR; BOOL; LIST; OBJ; OBJ.b; OBJ[STR]; (ANY ?? ANY); (ANY && ANY); (ANY || ANY); (ANY ? ANY : ANY); (ANY + ANY);
    (ANY?.a ?? ANY); NUMS.find(n => BOOL); [OBJ].map(({ a = NUM, ...rest }) => [a, rest]); JSON.parse(JSON.stringify(LIST))`,
};

const PATTERNS = String.raw`a [ab]+ \s* \d (a)|(b) (?<x>\w)(\d)? ^ $ \b . [^,]*, (?:) a*? (?<=a). \.|\$`.split(" ");
const regex = fc
  .tuple(fc.constantFrom(...PATTERNS), fc.constantFrom("", "g", "i", "gi"))
  .map(([pattern, flags]) => `/${pattern}/${flags}`);

const numberLeaf = fc.oneof(
  number.map((value) => `(${value})`),
  fc.constantFrom("n", "ns.length"),
);
const textLeaf = fc.oneof(
  text.map((value) => JSON.stringify(value)),
  fc.constant("s"),
);
const LEAVES = {
  NUM: numberLeaf,
  STR: textLeaf,
  BOOL: fc.constantFrom("true", "false"),
  NUMS: fc.constant("ns"),
  STRS: fc.constant("ss"),
  LIST: fc.constantFrom("ns", "ss"),
  OBJ: fc.constant("o"),
  ANY: fc.oneof(numberLeaf, textLeaf, fc.constantFrom("null", "true", "any", "o.c")),
  RE: regex,
};

const HOLE = /\b(NUMS?|STRS?|BOOL|LIST|OBJ|ANY|RE)\b/;

function deeper(below) {
  const level = { RE: regex };
  for (const [type, forms] of Object.entries(FORMS)) {
    const filled = forms.split(/;\s+/).map((form) => {
      const parts = form.split(HOLE).map((part, index) => (index % 2 === 1 ? below[part] : fc.constant(part)));
      return fc.tuple(...parts).map((pieces) => pieces.join(""));
    });
    level[type] = fc.oneof({ arbitrary: LEAVES[type], weight: 1 }, { arbitrary: fc.oneof(...filled), weight: 3 });
  }
  return level;
}

const levels = [deeper(LEAVES), deeper(deeper(LEAVES)), deeper(deeper(deeper(LEAVES)))];

export const randomExpression = fc.oneof(...levels.flatMap((level) => Object.keys(FORMS).map((type) => level[type])));
