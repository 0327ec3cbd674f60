/**
 * For a Node that lives for seconds. By default V8 begins to optimize the embedded database's WebAssembly at once,
 * which takes longer than the whole start. With this it optimizes only what is very hot.
 */
export const SHORT_LIFE_FLAGS = ["--wasm-tiering-budget=500000000"];
