import { unzipSync, zipSync } from "fflate";
import type { Limits } from "../../values/limits.js";
import { overLimit, unreadable } from "./faults.js";

export type Parts = Record<string, Uint8Array>;

/** Markup makes an ordinary workbook several times as large as its values. */
const UNPACKED_FACTOR = 4;

/**
 * The XML parts of an Office file. No part is unpacked beyond the size that it declares, so the limit holds for an
 * archive that lies too.
 */
export function unpack(bytes: Uint8Array, format: "xlsx" | "docx", limits: Limits): Parts {
  if (bytes[0] === 0xd0 && bytes[1] === 0xcf) {
    throw unreadable(`The file has a password, or is in Office's old format. Save it as .${format} without one.`);
  }
  let size = 0;
  unzipSync(bytes, {
    filter({ name, originalSize, size: packedSize }) {
      if (isXml(name)) size += Math.max(originalSize, packedSize);
      return false;
    },
  });
  if (size > UNPACKED_FACTOR * limits.maxValueBytes) {
    throw overLimit(`Unpacked, the file is more than ${UNPACKED_FACTOR} times`, limits);
  }
  return unzipSync(bytes, { filter: ({ name }) => isXml(name) });
}

function isXml(name: string): boolean {
  return /\.(?:xml|rels)$/i.test(name);
}

/** An archive of checked parts without compression, for a library that would unpack anything. */
export function repack(parts: Parts): Buffer {
  const { buffer, byteOffset, length } = zipSync(parts, { level: 0 });
  return Buffer.from(buffer, byteOffset, length);
}
