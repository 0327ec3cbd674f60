// The one module that the runtime loads, at its first call of a model.
export { chat } from "./chat.js";
export { embed } from "./embed.js";
