import { setTimeout as sleep } from "node:timers/promises";
import type { Api, RunEvent } from "./api.js";
import { Dice } from "./dice.js";
import { contribution, documents, KINDS, type Kind } from "./workflows.js";

/** Several times what the instances run at once, so that the queue is in use. */
const OPEN_RUNS = 200;
const TURNS_PER_CONVERSATION = 5;

const CREATE = `mutation($input: CreateWorkflowInput!) {
  createWorkflow(input: $input) { workflow { id } diagnostics { message } } }`;
const START = "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id } }";
const ANSWER = "mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { id } }";
const SEND = "mutation($key: String!, $payload: JSON) { sendEvent(key: $key, payload: $payload) }";

export interface Run {
  n: number;
  kind: Kind;
  /** For a turn: the runs of its conversation, up to itself. */
  turns: number[];
  /** Set once its start is acknowledged. */
  id?: string;
  /** What its subscriber was shown, and when. */
  seen: { event: RunEvent; at: number }[];
  isOver: boolean;
}

function planRuns(seed: number, count: number): Run[] {
  let turns: number[] = [];
  return new Dice(seed, "kinds").deal(KINDS, count).map((kind, n) => {
    if (kind === "turn") turns = turns.length < TURNS_PER_CONVERSATION ? [...turns, n] : [n];
    return { n, kind, turns: kind === "turn" ? turns : [], seen: [], isOver: false };
  });
}

/** The users: they start runs, watch them, answer their questions and send their events. */
export class Traffic {
  readonly runs: Run[];
  begun = 0;
  over = 0;
  /** When a subscriber last got an event. */
  movedAt = Date.now();
  private allowed = 0;
  private readonly workflowIds = new Map<string, string>();
  private readonly starts = new Map<number, Promise<string>>();

  constructor(
    private readonly api: Api,
    private readonly seed: number,
    count: number,
  ) {
    this.runs = planRuns(seed, count);
  }

  async publish(serviceUrl: string): Promise<void> {
    const dice = new Dice(this.seed, "publish");
    const create = async (name: string, document: object): Promise<string> => {
      const input = { document: { ...document, name }, publish: true };
      const { workflow, diagnostics } = await this.api.ask(dice, CREATE, { input });
      if (workflow === null) throw new Error(`The workflow ${name} was refused: ${JSON.stringify(diagnostics)}`);
      return workflow.id;
    };
    const { child, parents } = documents(serviceUrl);
    for (const [kind, document] of Object.entries(parents(await create("child", child))))
      this.workflowIds.set(kind, await create(kind, document));
  }

  /** Lets the runs up to this number begin, as there is room for them. */
  allow(count: number): void {
    this.allowed = Math.min(count, this.runs.length);
    while (this.begun < this.allowed && this.begun - this.over < OPEN_RUNS) void this.carry(this.runs[this.begun++]);
  }

  private async carry(run: Run): Promise<void> {
    const dice = new Dice(this.seed, `run ${run.n}`);
    const starting = this.start(run, dice);
    this.starts.set(run.n, starting);
    const executionId = await starting;
    run.id = executionId;
    const chores = run.kind === "event" ? [this.sendEvent(run)] : [];
    await this.api.follow(dice, executionId, (event) => {
      this.movedAt = Date.now();
      run.seen.push({ event, at: this.movedAt });
      if (!event.interaction) return;
      const input = { executionId, interactionId: event.interaction.id, answer: { value: contribution(run.n) } };
      chores.push(this.api.ask(dice, ANSWER, { input }, "CONFLICT"));
    });
    await Promise.all(chores);
    run.isOver = true;
    this.over++;
    this.allow(this.allowed);
  }

  private async start({ n, kind, turns }: Run, dice: Dice): Promise<string> {
    await sleep(dice.below(500));
    // A turn is sent once the one before is acknowledged, which fixes their order.
    await this.starts.get(turns.at(-2) ?? -1);
    const conversationId = kind === "turn" ? `talk-${turns[0]}` : undefined;
    const input = { workflowId: this.workflowIds.get(kind), input: { n }, idempotencyKey: `run-${n}`, conversationId };
    return (await this.api.ask(dice, START, { input })).id;
  }

  /** It may come before its run waits for it, just as the wait begins, or afterwards. */
  private async sendEvent({ n }: Run): Promise<void> {
    const dice = new Dice(this.seed, `event ${n}`);
    await sleep(dice.below(400));
    await this.api.ask(dice, SEND, { key: `signal:${n}`, payload: contribution(n) });
  }
}
