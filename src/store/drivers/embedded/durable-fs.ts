import { fsyncSync } from "node:fs";
import type { PGlite, postgresMod } from "@electric-sql/pglite";
import { NodeFS } from "@electric-sql/pglite/nodefs";

type ModuleOptions = Partial<postgresMod.PostgresMod>;

/** The parts of Emscripten's NODEFS that we rely on. They are not public, so a test watches the calls arrive. */
interface NodeFsInternals {
  isWindows: boolean;
  tryFSOperation(operation: () => void): void;
  stream_ops: { fsync?: (stream: { nfd: number; node: { isFolder: boolean } }) => number };
}

/** PGlite's file system, with an fsync that reaches the disk: as it ships, fsync does nothing. */
export class DurableFs extends NodeFS {
  override async init(pglite: PGlite, options: ModuleOptions): Promise<{ emscriptenOpts: ModuleOptions }> {
    return super.init(pglite, { ...options, preRun: [...(options.preRun ?? []), addFsync] });
  }
}

function addFsync(module: postgresMod.PostgresMod): void {
  const nodeFs = module.NODEFS as unknown as NodeFsInternals;
  nodeFs.stream_ops.fsync = (stream) => {
    // Windows can neither flush a folder nor needs to.
    if (!(nodeFs.isWindows && stream.node.isFolder)) nodeFs.tryFSOperation(() => fsyncSync(stream.nfd));
    return 0;
  };
}
