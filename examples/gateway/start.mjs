import { startStack } from "./stack.mjs";

const { url, key, close } = await startStack(Number(process.argv[2] ?? 4100));
console.log(`export GATEWAY=${url} KEY=${key}`);

// The listeners stay, since npm passes Ctrl-C on and it may come twice.
await new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
await close();
