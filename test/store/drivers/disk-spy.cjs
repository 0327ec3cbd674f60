// Preloaded into the committer. In the database's thread it prints each flush, and can make one of the log's fail.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { isMainThread } = require("node:worker_threads");

if (!isMainThread) {
  const { openSync, fsyncSync } = fs;
  const paths = new Map();
  fs.openSync = (path, ...rest) => {
    const descriptor = openSync(path, ...rest);
    paths.set(descriptor, String(path));
    return descriptor;
  };
  fs.fsyncSync = (descriptor) => {
    const path = paths.get(descriptor);
    const trigger = process.env.FAIL_ONCE_IF_EXISTS;
    if (trigger && path.includes("pg_wal") && fs.existsSync(trigger)) {
      fs.rmSync(trigger);
      throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
    }
    fsyncSync(descriptor);
    fs.writeSync(1, `flushed ${path}\n`);
  };
  syncBuiltinESMExports();
}
