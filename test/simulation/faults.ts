import { setTimeout as sleep } from "node:timers/promises";
import type { Interceptor, SqlReply } from "../../infra/local/gateway.ts";
import type { Random } from "./random.ts";
import type { Tally } from "./tally.ts";

type Run = () => Promise<SqlReply>;
type Delivery = { run: Run; pause(): Promise<void>; later(): void; random: Random };

const LONGEST_DELAY_MS = 150;
const CHANCE_PER_READ = 0.02;
const CHANCE_PER_WRITE = 0.12;

const FAULTS: Record<string, (delivery: Delivery) => Promise<SqlReply | "drop">> = {
  "request dropped": async () => "drop",
  "reply dropped": ({ run }) => run().then(() => "drop"),
  "request delayed": ({ run, pause }) => pause().then(run),
  "reply delayed": ({ run, pause }) => run().finally(pause),
  "request duplicated": async ({ run, random }) => random.pick(await Promise.all([run(), run()])),
  "request duplicated late": ({ run, later }) => run().finally(later),
  "request delivered after its connection was cut": async ({ later }) => {
    later();
    return "drop";
  },
};

const REPLY_LOST_AFTER_COMMIT = "reply dropped after a commit";
export const KILLS = ["Postgres killed", "workerd killed"] as const;
export const NETWORK_FAULTS = [...Object.keys(FAULTS), REPLY_LOST_AFTER_COMMIT];

/** The unreliable network between the Workers and Postgres. It starts calm. */
export function faultyNetwork(random: Random, faults: Tally) {
  const inFlight = new Set<Promise<unknown>>();
  let stormy = false;

  function track<Result>(work: Promise<Result>) {
    inFlight.add(work);
    return work.finally(() => inFlight.delete(work));
  }

  const intercept: Interceptor = ({ queries }, execute) => {
    const writes = queries.some(({ query }) => /commit_changeset|save_target|restate_branch|report_run/.test(query));
    if (!stormy || !random.chance(writes ? CHANCE_PER_WRITE : CHANCE_PER_READ)) return track(execute());
    const [name, fault] = random.pick(Object.entries(FAULTS));
    faults.add(name);
    const run = async () => {
      const reply = await execute();
      if (name === "reply dropped" && writes && committed(reply)) faults.add(REPLY_LOST_AFTER_COMMIT);
      return reply;
    };
    const pause = () => sleep(random.below(LONGEST_DELAY_MS));
    return track(fault({ run, pause, random, later: () => void track(pause().then(run)) }));
  };

  return {
    intercept,
    storm() {
      stormy = true;
    },
    /** Ends the faults, and waits for every request that is still on its way. */
    async calm() {
      stormy = false;
      while (inFlight.size > 0) await Promise.allSettled(inFlight);
    },
  };
}

function committed({ body }: SqlReply) {
  return (body as { results?: { rows: unknown[][] }[] }).results?.at(-1)?.rows[0]?.[0] === '"written"';
}
