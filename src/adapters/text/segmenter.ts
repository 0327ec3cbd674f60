let segmenter: Intl.Segmenter | undefined;

/** Finds words in scripts without spaces too. On Node 20 its cost is superlinear, so give it a few hundred characters. */
export function segmentWords(slice: string): Intl.Segments {
  segmenter ??= new Intl.Segmenter("zh", { granularity: "word" });
  return segmenter.segment(slice);
}
