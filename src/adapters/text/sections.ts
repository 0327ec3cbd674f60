const MAX_TITLE_LENGTH = 100;

/** A fence of code, a heading after `#` signs, or an underlined line that is no rule, list item or row. */
const MARK = /^(?: {0,3}(```|~~~).*|(#{1,6})[ \t]+(\S.*)|((?![=|>-]|\* )\S.{0,200})\n(={3,}|-{3,})[ \t]*)$/gm;

/** Its last line would pass for an underlined heading, and its comments for headings too. */
const FRONT_MATTER = /^---[ \t]*\n[\w-]+:.{0,10000}?\n---[ \t]*(?=\n|$)/s;

export interface Stretch {
  start: number;
  end: number;
  /** The headings that it stands under. */
  heading: string;
}

/** Parts a text at its Markdown headings. A heading with nothing but a lower one under it goes with that. */
export function* sectionsOf(text: string): Generator<Stretch> {
  const titles: string[] = [];
  const trail = (): string => titles.filter(Boolean).join(" > ");
  let start = 0;
  const frontEnd = FRONT_MATTER.exec(text)?.[0].length ?? 0;
  let bodyStart = frontEnd;
  let openFence: string | undefined;

  for (const { 0: line, 1: fence, 2: signs, 3: title, 4: underlined, 5: underline, index } of text.matchAll(MARK)) {
    if (index < frontEnd) continue;
    if (fence !== undefined && !line.includes(fence, line.indexOf(fence) + 4)) {
      openFence = openFence === fence ? undefined : (openFence ?? fence);
    }
    if (fence !== undefined || openFence !== undefined) continue;
    const level = signs?.length ?? (underline?.startsWith("=") ? 1 : 2);
    if (level <= titles.length || /\S/.test(text.slice(bodyStart, index))) {
      yield { start, end: index, heading: trail() };
      start = index;
    }
    titles.length = level;
    const written = (title ?? underlined ?? "").slice(0, MAX_TITLE_LENGTH);
    titles[level - 1] = written
      .replace(/\s#+\s*$/, "")
      .trim()
      .toWellFormed();
    bodyStart = index + line.length;
  }
  yield { start, end: text.length, heading: trail() };
}
