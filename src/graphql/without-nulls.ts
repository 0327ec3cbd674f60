/** GraphQL clients send null for what they leave out. */
export function withoutNulls<Given extends object>(given: Given): { [Key in keyof Given]: Exclude<Given[Key], null> } {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)) as never;
}
