import { appendItems, copyList } from "../operations/access.js";
import { build, charge } from "../operations/budget.js";
import { checkDepth, joinList, toComparable, toPosition, toText } from "../operations/convert.js";
import { compare, strictEquals } from "../operations/operators.js";
import { type Argument, type Callback, isTruthy, Missing, mismatch, type Value } from "../operations/value.js";
import { invalid, native } from "../refusal.js";
import { type IteratingMethod, type Method, type Methods, optional } from "./builtin.js";
import { itemAt } from "./strings.js";

const NOT_FOUND = new Missing(() => "no item of the list passed the test. Give a default with ??.");

/** Each call of the callback is charged, which pays for the loop and for the list that it fills. */
export const ITERATING_METHODS: Record<string, IteratingMethod> = {
  map: (list, callback) => build(mapList(list, callback)),
  flatMap: (list, callback) => build(flatten([], mapList(list, callback), 1, 0)),
  filter: (list, callback) => build(list.filter(asTest(callback))),
  find: (list, callback) => found(list.find(asTest(callback))),
  findLast: (list, callback) => found(list.findLast(asTest(callback))),
  findIndex: (list, callback) => list.findIndex(asTest(callback)),
  findLastIndex: (list, callback) => list.findLastIndex(asTest(callback)),
  some: (list, callback) => list.some(asTest(callback)),
  every: (list, callback) => list.every(asTest(callback)),
  reduce: (list, callback, [, initial]) =>
    initial === undefined ? nonEmpty(list).reduce(callback) : list.reduce(callback, initial),
  reduceRight: (list, callback, [, initial]) =>
    initial === undefined ? nonEmpty(list).reduceRight(callback) : list.reduceRight(callback, initial),
};

const sort: Method<Value[]> = (list, _args, callback) => {
  const copy = copyList(list);
  // JavaScript would move these to the end without asking the callback.
  const missing = copy.find((item) => item instanceof Missing);
  if (missing !== undefined) throw mismatch(missing, "a value to sort");
  if (callback === undefined) return sortAsText(copy);
  return copy.sort((left, right) => {
    charge(3);
    return toOrder(callback(left, right));
  });
};

const reverse: Method<Value[]> = (list) => copyList(list).reverse();

export const LIST_METHODS: Methods<Value[]> = {
  at: (list, [index]) => itemAt(list, toComparable(index)),
  includes: (list, [wanted, from]) => indexOf(list, wanted, toPosition(from) ?? 0, 1) >= 0,
  indexOf: (list, [wanted, from]) => indexOf(list, wanted, toPosition(from) ?? 0, 1),
  lastIndexOf: (list, [wanted, from]) => indexOf(list, wanted, toPosition(from) ?? -1, -1),
  join: (list, [separator]) => joinList(list, optional(separator, toText) ?? ","),
  toString: (list: Value[]) => joinList(list, ","),
  slice: (list, [start, end]) => {
    const from = clamp(toPosition(start) ?? 0, list.length);
    const to = clamp(toPosition(end) ?? list.length, list.length);
    charge(Math.max(to - from, 0));
    return build(list.slice(from, to));
  },
  concat: (list, args) => flatten(copyList(list), args, 1, 0),
  flat: (list, [levels]) => build(flatten([], list, toPosition(levels) ?? 1, 0)),
  sort,
  toSorted: sort,
  reverse,
  toReversed: reverse,
  toSpliced: (list, [start, count, ...items]) => {
    const from = clamp(toComparable(start), list.length);
    const to = from + Math.max(Math.trunc(toPosition(count) ?? list.length), 0);
    charge(list.length * 2 + items.length);
    return build(list.slice(0, from).concat(items, list.slice(to)));
  },
  with: (list, [index, item]) => {
    if (item === undefined) throw mismatch(item, "the new item");
    charge(list.length);
    return build(native(() => list.with(toComparable(index), item)));
  },
};

function sortAsText(list: Value[]): Value[] {
  charge(list.length * 8);
  const keyed = list.map((item) => ({ item, text: toText(item) }));
  keyed.sort((left, right) => {
    charge(4);
    return compare(left.text, right.text);
  });
  return build(keyed.map(({ item }) => item));
}

function mapList(list: Value[], callback: Callback): Value[] {
  charge(list.length);
  return list.map(callback);
}

function asTest(callback: Callback): (item: Value, index: number, list: Value[]) => boolean {
  return (item, index, list) => isTruthy(callback(item, index, list));
}

function found(item: Argument): Value {
  return item === undefined ? NOT_FOUND : item;
}

function nonEmpty(list: Value[]): Value[] {
  if (list.length === 0) throw invalid("an empty list cannot be reduced without a first value, as in reduce(…, 0).");
  return list;
}

/** `(a, b) => a > b` never says "before", and JavaScript would leave the list quietly unsorted. */
function toOrder(value: Value): number {
  if (typeof value === "number") return toComparable(value);
  throw mismatch(value, "a number from the function given to sort()", "Use a - b, or a.localeCompare(b).");
}

/** A position as `slice` reads it: from the end if negative, and never outside the list. */
function clamp(position: number, length: number): number {
  const index = Math.trunc(position);
  return Math.max(index < 0 ? length + index : Math.min(index, length), 0);
}

function indexOf(list: Value[], wanted: Argument, from: number, direction: 1 | -1): number {
  if (wanted === undefined) throw mismatch(wanted, "a value to look for");
  if (direction === -1 && Math.trunc(from) < -list.length) return -1;
  const first = Math.min(clamp(from, list.length), direction === 1 ? list.length : list.length - 1);
  for (let index = first; index >= 0 && index < list.length; index += direction) {
    charge(2);
    if (strictEquals(list[index] as Value, wanted)) return index;
  }
  return -1;
}

function flatten(target: Value[], list: Value[], levels: number, depth: number): Value[] {
  checkDepth(depth);
  if (levels < 1) {
    appendItems(target, list);
    return target;
  }
  charge(list.length * 3);
  for (const item of list) {
    if (Array.isArray(item)) flatten(target, item, levels - 1, depth + 1);
    else target.push(item);
  }
  return target;
}
