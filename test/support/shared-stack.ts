// One workerd serves a process's test files in turn, each with an empty database. Starting it, and compiling the
// Worker's code as it first runs, would take longer than most files' tests do.
import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../../infra/local/database.ts";
import { openDatabase, type Stack, type StackOptions, startStack } from "../../infra/local/stack.ts";

type Guest = { database: Database; options: StackOptions };
type Host = {
  stack: Stack;
  dataDir: string;
  guest?: Guest;
  queriesUnderWay: number;
  /** Whether the Worker may still be at work for an earlier guest. */
  unsettled: boolean;
};

/** `handOn` keeps the Worker for the next borrower, and `stop` ends it. */
export type BorrowedStack = Stack & { handOn(): Promise<void> };

const LAST_QUERY_MS = 5;

/** Some files need two Workers at once. The first to be borrowed is the one that was handed on last. */
const spares: Host[] = [];

/** As `startStack`, for options that differ from the last borrower's only in their database and callbacks. */
export async function borrowStack(options: StackOptions, runDir: string): Promise<BorrowedStack> {
  const database = options.database ?? (await openDatabase(options));
  while (spares.at(-1)?.unsettled) await spares.pop()?.stack.stop();
  const host = spares.pop() ?? (await startHost(options, runDir));
  host.guest = { database, options };

  async function stop() {
    await host.stack.stop();
    await database.close();
    // For a stack that is then started on the borrower's own data directory.
    const state = join(host.dataDir, "workerd");
    if (existsSync(state)) renameSync(state, join(options.dataDir, "workerd"));
  }
  async function handOn() {
    // The Worker notes a runner's leaving with one more query. One that comes later still marks the host as unsettled.
    await sleep(LAST_QUERY_MS);
    if (host.unsettled || host.queriesUnderWay > 0) return stop();
    host.guest = undefined;
    spares.push(host);
    await database.close();
  }
  function scheduled() {
    host.unsettled = true;
    return host.stack.scheduled();
  }
  return { ...host.stack, scheduled, stop, handOn };
}

export async function stopSpareStack() {
  await Promise.all(spares.splice(0).map(({ stack }) => stack.stop()));
}

async function startHost(options: StackOptions, runDir: string): Promise<Host> {
  const host = { dataDir: mkdtempSync(join(runDir, "stack-")), queriesUnderWay: 0, unsettled: false } as Host;
  const guest = () => host.guest as Guest;
  host.stack = await startStack({
    ...options,
    dataDir: host.dataDir,
    database: {
      transact: (statements, modes) => guest().database.transact(statements, modes),
      queryAsOwner: (sql, params) => guest().database.queryAsOwner(sql, params),
      close: async () => {},
    },
    log: (line) => host.guest?.options.log(line),
    async intercept(request, run) {
      if (!host.guest) {
        host.unsettled = true;
        return "drop";
      }
      host.queriesUnderWay++;
      try {
        return await (host.guest.options.intercept?.(request, run) ?? run());
      } finally {
        host.queriesUnderWay--;
      }
    },
  });
  return host;
}
