/** What each-file.ts must know of the test file that is running. */
export const currentFile = {
  /** Its child processes that have not exited yet. */
  commands: new Set<{ kill(): Promise<unknown> }>(),
  hasDatabase: false,
};
