import { parentPort } from "node:worker_threads";
import { prepareMachine, runJavaScript } from "./javascript/run.js";
import { renderJinja } from "./jinja/render.js";
import type { Job, Outcome, Report } from "./protocol.js";

function send(report: Report): void {
  parentPort?.postMessage(report);
}

function bounded(outcome: Outcome, { maxBytes }: Job): Outcome {
  return "output" in outcome && outcome.output.length > maxBytes ? { failure: { kind: "size" } } : outcome;
}

// Whatever is thrown here ends the thread, which fails the call and has the pool replace it.
parentPort?.on("message", async (job: Job) => {
  if (job.language === "jinja") {
    const outcome = renderJinja(job);
    // A panic leaves MiniJinja unusable.
    send({ ...bounded(outcome, job), isSpent: "failure" in outcome && outcome.failure.kind === "memory" });
  } else {
    send(bounded(await runJavaScript(job, (print) => send({ print })), job));
    prepareMachine();
  }
});

await prepareMachine();
send({ ready: true });
