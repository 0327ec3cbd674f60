import type { Limits } from "../../values/limits.js";
import { repack, unpack } from "./archive.js";
import { overLimit, unreadable } from "./faults.js";

/** Pages are set apart by an empty line. */
export async function readPdf(bytes: Uint8Array): Promise<string> {
  const { extractText, getDocumentProxy } = await import("unpdf");
  // PDF.js refuses a Buffer, and prints warnings unless it is told not to.
  const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch((error: Error) => {
    throw error.name === "PasswordException" ? unreadable("The PDF has a password. Save it without one.") : error;
  });
  try {
    const text = (await extractText(document)).text.join("\n\n").trim();
    if (text === "") throw unreadable("The PDF holds no text. If it is a scan, it needs text recognition first.");
    return text;
  } finally {
    await document.loadingTask.destroy();
  }
}

/** By way of HTML, because mammoth's plain text drops line breaks, footnotes and the rows of tables. */
export async function readDocx(bytes: Uint8Array, limits: Limits, marksHeadings = false): Promise<string> {
  const { default: mammoth } = await import("mammoth");
  const buffer = repack(unpack(bytes, "docx", limits));
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const { value } = await mammoth.convertToHtml({ buffer }, { convertImage, includeEmbeddedStyleMap: false });
  return readHtml(value, limits, marksHeadings);
}

export async function readHtml(html: string, limits: Limits, marksHeadings = false): Promise<string> {
  const { convert } = await import("html-to-text");
  try {
    return convert(html, {
      wordwrap: false,
      limits: { maxInputLength: Infinity },
      formatters: {
        markedHeading(element, walk, builder): void {
          builder.openBlock({ leadingLineBreaks: 2 });
          builder.addInline(`${"#".repeat(Number(element.name?.[1]))} `);
          walk(element.children, builder);
          builder.closeBlock({ trailingLineBreaks: 2 });
        },
        cell(element, walk, builder): void {
          const isFirst = element.parent?.children.find(({ type }) => type === "tag") === element;
          if (!isFirst) builder.addLiteral("\t");
          walk(element.children, builder);
        },
      },
      selectors: [
        ...["img", "title", "template", "[hidden]"].map((selector) => ({ selector, format: "skip" })),
        ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({
          selector,
          format: marksHeadings ? "markedHeading" : "heading",
          options: { uppercase: false },
        })),
        ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
        ...["td > p", "th > p"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " " } })),
        ...["tr", "dt", "dd"].map((selector) => ({
          selector,
          format: "block",
          options: { leadingLineBreaks: 1, trailingLineBreaks: 1 },
        })),
        { selector: "a", options: { ignoreHref: true } },
      ],
    }).trim();
  } catch (error) {
    throw error instanceof RangeError ? overLimit("The page nests deeper than", limits, "maxDepth") : error;
  }
}
