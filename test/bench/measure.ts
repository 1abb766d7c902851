import assert from "node:assert/strict";
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../support/mcp-client.ts";
import { type Service, startService } from "../support/service.ts";
import { sized, TINY } from "./size.ts";

/** One line of the report. `met` is undefined for a figure with no target. */
export type Row = { measure: string; result: string; target?: string; met?: boolean };
export type Benchmark = (serverUrl: string, repositories: string[]) => Promise<Row[]>;

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** For work whose contender goes on working after it has answered, and would slow whatever is timed next. */
export async function timedAtRest(work: () => unknown) {
  const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length;
  for (let tries = sized(100, 0), isBusy = true; isBusy && tries > 0; tries--) {
    const before = idleMs();
    await sleep(300);
    isBusy = idleMs() - before < 270;
  }
  return timed(work);
}

/** The median milliseconds of each contender. They take turns, so that a drifting machine treats all alike. */
export async function race(contenders: (() => unknown)[], { rounds = 5, each = 40, warmUp = each } = {}) {
  if (TINY) [rounds, each, warmUp] = [1, 1, 0];
  const samples = contenders.map((): number[] => []);
  for (const run of contenders) for (let call = 0; call < warmUp; call++) await run();
  for (let round = 0; round < rounds; round++) {
    for (const [index, run] of contenders.entries()) {
      for (let call = 0; call < each; call++) samples[index].push(await timed(run));
    }
  }
  return samples.map(median);
}

/** Calls a second, with every client calling as fast as it is answered. */
export async function throughput(clients: (() => unknown)[], seconds: number) {
  let calls = 0;
  const end = performance.now() + sized(seconds * 1000, 50);
  const elapsed = await timed(() =>
    Promise.all(
      clients.map(async (call) => {
        for (; performance.now() < end; calls++) await call();
      }),
    ),
  );
  return (calls * 1000) / elapsed;
}

export async function withService(serverUrl: string, work: (service: Service) => Promise<Row[]>) {
  const service = await startService({ serverUrl, shared: TINY });
  try {
    return await work(service);
  } finally {
    await service.stop();
  }
}

/** A figure means nothing if the call was refused. */
export function succeeded(reply: Json) {
  assert.equal(reply.code, undefined, JSON.stringify(reply).slice(0, 500));
  return reply;
}

export const ms = (value: number) => `${value.toFixed(value < 100 ? 1 : 0)} ms`;

export function atMost(measure: string, ratio: number, limit: number, basis: string): Row {
  return { measure, result: `${ratio.toFixed(2)}x (${basis})`, target: `at most ${limit}x`, met: ratio <= limit };
}

export function atLeast(measure: string, ratio: number, floor: number, basis: string): Row {
  return { measure, result: `${ratio.toFixed(2)}x (${basis})`, target: `at least ${floor}x`, met: ratio >= floor };
}
