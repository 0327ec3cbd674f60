export type Language = "javascript" | "python" | "jinja";

/** What one sandbox may allocate. */
export const MEMORY_MIB: Record<Language, number> = { javascript: 256, python: 512, jinja: 256 };

/** Both are above what a node run keeps, so that a secret is masked before it can be cut and the cut is noted. */
export const MAX_PRINTS = 256;
export const MAX_PRINT_LENGTH = 65_536;

/** One call of `main`, or one rendering. Values cross as JSON text. */
export interface Job {
  language: Language;
  source: string;
  inputs: string;
  maxDepth: number;
  maxBytes: number;
}

export interface Failure {
  kind: "syntax" | "error" | "main" | "output" | "size" | "memory" | "crashed";
  message?: string;
  /** In the user's source, from 1. */
  line?: number;
  stack?: string;
}

export type Outcome = { output: string } | { failure: Failure };

/** `isSpent` asks that the sandbox be replaced. */
export type Report = { ready: true } | { print: string } | (Outcome & { isSpent?: boolean });

export type Print = (text: string) => void;
