import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** Node's types leave WebAssembly out. */
export const { Module, RuntimeError } = (
  globalThis as unknown as {
    WebAssembly: { Module: new (bytes: Uint8Array) => object; RuntimeError: ErrorConstructor };
  }
).WebAssembly;

const HEADER_BYTES = 8;
const MEMORY_SECTION = 5;
const HAS_MAXIMUM = 1;
const PAGES_PER_MIB = 16;

export function readPackaged(specifier: string): Buffer<ArrayBuffer> {
  return readFileSync(createRequire(import.meta.url).resolve(specifier));
}

/** Reads an unsigned LEB128 number. */
function readNumber(bytes: Uint8Array, start: number): { value: number; end: number } {
  const end = start + bytes.subarray(start).findIndex((byte) => byte < 0x80) + 1;
  return { value: bytes.subarray(start, end).reduceRight((value, byte) => value * 0x80 + (byte & 0x7f), 0), end };
}

function writeNumber(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...writeNumber(value >>> 7)];
}

/** Declares a maximum for a module's one memory, which could otherwise grow to 4 GiB. */
export function withMemoryLimit(module: Uint8Array, mib: number): Uint8Array {
  for (let start = HEADER_BYTES; start < module.length; ) {
    const size = readNumber(module, start + 1);
    const end = size.end + size.value;
    if (module[start] === MEMORY_SECTION) {
      // The section is: a count of 1, a flag, the initial size and perhaps a maximum.
      const initial = readNumber(module, size.end + 2).value;
      const body = [1, HAS_MAXIMUM, ...writeNumber(initial), ...writeNumber(mib * PAGES_PER_MIB)];
      const section = Uint8Array.of(MEMORY_SECTION, body.length, ...body);
      return Buffer.concat([module.subarray(0, start), section, module.subarray(end)]);
    }
    start = end;
  }
  throw new Error("The module declares no memory.");
}
