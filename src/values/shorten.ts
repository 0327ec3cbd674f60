/** For a message that quotes another's words. It leaves no half of a character at the cut. */
export function shorten(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}
