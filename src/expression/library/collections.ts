import {
  addEntry,
  copyEntries,
  copyList,
  eachEntry,
  findKey,
  itemsOf,
  readKey,
  toLookupKey,
} from "../operations/access.js";
import { build, charge, chargeKey } from "../operations/budget.js";
import { toComparable, toKey } from "../operations/convert.js";
import {
  type Argument,
  type Callback,
  isPlainObject,
  Missing,
  mismatch,
  SetValue,
  UNDEFINED,
  type Value,
  type ValueObject,
} from "../operations/value.js";
import type { GlobalFunction, Methods } from "./builtin.js";

const EMPTY_SLOT = new Missing(() => "the items of Array.from({ length }) are undefined. Use the index: (_, i) => i.");

export const COLLECTION_FUNCTIONS: Record<string, GlobalFunction> = {
  "Object.keys": listing((key) => key),
  "Object.values": listing((_key, item) => item),
  "Object.entries": listing((key, item) => build([key, item])),
  "Object.hasOwn": ([holder, key]) => hasOwn(holder, key),
  "Object.fromEntries": ([entries]) => {
    const object = build<ValueObject>({});
    for (const entry of itemsOf(entries)) {
      if (!Array.isArray(entry)) throw mismatch(entry, "a [key, value] pair");
      addEntry(object, readKey(entry, 0, "a pair"), readKey(entry, 1, "a pair"));
    }
    return object;
  },
  "Object.assign": (sources) => {
    if (!isPlainObject(sources[0])) throw mismatch(sources[0], "an object");
    const object = build<ValueObject>({});
    for (const source of sources) copyEntries(object, source);
    return object;
  },
  "Object.groupBy": ([items], callback) => groupBy(itemsOf(items), callback as Callback),
  "Array.isArray": ([value]) => Array.isArray(value),
  "Array.of": (items) => copyList(items),
  "Array.from": ([source], callback) => {
    const items = isPlainObject(source) ? itemsByLength(source) : itemsOf(source);
    if (callback === undefined) return copyList(items);
    charge(items.length);
    return build(items.map((item, index) => callback(item, index)));
  },
  "new Set": ([source = null]) => {
    const set = new SetValue();
    charge(20);
    for (const item of source === null ? [] : itemsOf(source)) set.members.add(toMember(item));
    return set;
  },
};

export const SET_METHODS: Methods<SetValue> = {
  has: (set, [item]) => set.members.has(toMember(item)),
};

export const OBJECT_METHODS: Methods<ValueObject> = {
  hasOwnProperty: (object: ValueObject, [key]: Value[]) => hasOwn(object, key),
};

function listing(pick: (key: string, item: Value) => Value): GlobalFunction {
  return ([source]) => {
    const list = build<Value[]>([]);
    eachEntry(source, (key, item) => list.push(pick(key, item)));
    return list;
  };
}

function hasOwn(holder: Argument, key: Argument): boolean {
  if (holder === undefined || holder === null) throw mismatch(holder, "an object");
  if (key === undefined) throw mismatch(key, "a key");
  return findKey(holder, toLookupKey(key)) !== undefined;
}

function groupBy(items: Value[], callback: Callback): ValueObject {
  const groups = new Map<string, Value[]>();
  items.forEach((item, index) => {
    const key = toKey(callback(item, index));
    const group = groups.get(key);
    if (group === undefined) groups.set(key, build([item]));
    else group.push(item);
  });
  const object = build<ValueObject>({});
  for (const [key, group] of groups) addEntry(object, key, group);
  return object;
}

function itemsByLength(source: ValueObject): Value[] {
  const length = Math.max(Math.trunc(toComparable(readKey(source, "length", "the object given to Array.from"))), 0);
  charge(length * 5);
  return Array.from({ length }, (_, index) => (Object.hasOwn(source, index) ? (source[index] as Value) : EMPTY_SLOT));
}

function toMember(item: Argument): Value {
  if (item === undefined) throw mismatch(item, "a value to look for");
  charge(20);
  if (typeof item === "string") chargeKey(item);
  return item instanceof Missing ? UNDEFINED : item;
}
