import { setTimeout as sleep } from "node:timers/promises";
import { Dice } from "./dice.js";
import type { Instance } from "./instance.js";
import type { Postgres, Redis } from "./servers.js";
import type { Service } from "./service.js";
import type { Traffic } from "./traffic.js";

export const TAKEOVER_MS = 2000;

/** So that faults also meet the recovery from another. */
const FAULTS_AT_ONCE = 2;
const AIM_MS = 3000;
/** Long enough to outlast a restart of PostgreSQL. */
const TRAP_MS = 10_000;

const COMMIT = /^\s*with accepted as/;
const CLAIM = /^update \S*executions" set .*"owner" = /s;

interface Scene {
  instance: Instance;
  postgres: Postgres;
  redis: Redis | undefined;
  dice: Dice;
}

const pastTakeover = (dice: Dice) => sleep(TAKEOVER_MS * 1.5 + dice.below(TAKEOVER_MS));

const restartPostgres =
  (mode: "fast" | "immediate") =>
  async ({ postgres, dice }: Scene) => {
    await postgres.stop(mode);
    await sleep(dice.below(TAKEOVER_MS * 1.25));
    await postgres.start();
  };

/** Each resolves once it is over: with false if it found nothing to hit. */
const FAULTS = {
  async kill({ instance }: Scene) {
    await instance.kill();
    await instance.start();
  },
  async freeze({ instance, dice }: Scene) {
    instance.signal("SIGSTOP");
    await pastTakeover(dice);
    instance.signal("SIGCONT");
  },
  async sigterm({ instance }: Scene) {
    await instance.terminate();
    await instance.start();
  },
  async cut({ instance }: Scene) {
    instance.relay.cut();
  },
  async partition({ instance: { relay }, dice }: Scene) {
    relay.stall(true);
    await pastTakeover(dice);
    if (dice.below(2) === 0) relay.cut();
    relay.stall(false);
  },
  "lost-commit-reply": ({ instance }: Scene) => instance.relay.loseReplyTo(COMMIT, TRAP_MS),
  "lost-claim-reply": ({ instance }: Scene) => instance.relay.loseReplyTo(CLAIM, TRAP_MS),
  "postgres-restart": restartPostgres("fast"),
  "postgres-crash": restartPostgres("immediate"),
  async "redis-crash"({ redis, dice }: Scene) {
    await redis?.kill();
    await sleep(dice.below(TAKEOVER_MS));
    await redis?.start();
  },
};

export type FaultKind = keyof typeof FAULTS;
export const FAULT_KINDS = Object.keys(FAULTS) as FaultKind[];

export interface Fault {
  kind: FaultKind;
  /** The process that it was aimed at, unless it hit a server. */
  pid: number | undefined;
  from: number;
  to: number;
}

export interface SaboteurOptions extends Pick<Scene, "postgres" | "redis"> {
  seed: number;
  instances: Instance[];
  service: Service;
  traffic: Traffic;
  /** Resolves once the condition holds. */
  until(condition: () => boolean): Promise<void>;
  note(line: string): void;
}

/** Spreads faults evenly over the traffic, so that each meets runs in flight however fast the machine is. */
export class Saboteur {
  /** Those that hit. */
  readonly faults: Fault[] = [];
  /** By the name of what each has hit. */
  readonly underWay = new Map<string, Promise<void>>();

  constructor(private readonly options: SaboteurOptions) {}

  async work(kinds: FaultKind[], count: number): Promise<void> {
    const { seed, instances, service, traffic, until } = this.options;
    const share = traffic.runs.length / Math.max(count, 1);
    for (const [index, kind] of new Dice(seed, "faults").deal(kinds, count).entries()) {
      const dice = new Dice(seed, `fault ${index}`);
      const instance = dice.pick(instances);
      const target = /^(postgres|redis)/.exec(kind)?.[0] ?? instance.name;
      await until(() => this.underWay.size < FAULTS_AT_ONCE && !this.underWay.has(target));
      const half = Math.floor(share * (index + 0.5));
      traffic.allow(half);
      await until(() => traffic.begun >= half && traffic.over >= half - share * 2);
      traffic.allow(Math.ceil(share * (index + 1)));
      await service.callFrom(instance.pid, AIM_MS);
      const striking = this.strike(kind, target, { ...this.options, instance, dice });
      this.underWay.set(
        target,
        striking.finally(() => this.underWay.delete(target)),
      );
    }
    traffic.allow(traffic.runs.length);
    await Promise.all(this.underWay.values());
  }

  private async strike(kind: FaultKind, target: string, scene: Scene): Promise<void> {
    const { note, traffic } = this.options;
    const pid = target === scene.instance.name ? scene.instance.pid : undefined;
    const from = Date.now();
    note(`${kind} of ${target}, with ${traffic.over} runs over and ${traffic.begun - traffic.over} open`);
    const hasHit = (await FAULTS[kind](scene)) !== false;
    note(`${kind} of ${target} ${hasHit ? "is over" : "found nothing to hit"}`);
    if (hasHit) this.faults.push({ kind, pid, from, to: Date.now() });
  }
}
