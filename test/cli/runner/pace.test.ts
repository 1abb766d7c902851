import { expect, onTestFinished, test, vi } from "vitest";
import { OutputEnds } from "../../../src/cli/runner/output.ts";
import { type Runner, serveRuns } from "../../../src/cli/runner/serve-runs.ts";

// The promises of node:timers do not follow a fake clock.
vi.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));

test("an idle runner asks at most six times a minute, and after a while lets no request be held", async () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const asked: { at: number; wait: boolean }[] = [];
  const claim = async (_checks, wait) => {
    asked.push({ at: Date.now(), wait });
    return { run: null, again: false };
  };
  const stopping = new AbortController();
  const service = { claim, project: { name: "default" } };
  void serveRuns({ service, commands: new Map([["test", "true"]]), stop: stopping.signal } as unknown as Runner);
  await vi.advanceTimersByTimeAsync(10 * 60_000);
  stopping.abort();
  const perMinute = asked.map(({ at }) => asked.filter((other) => other.at >= at && other.at < at + 60_000).length);
  expect(Math.max(...perMinute)).toBeLessThanOrEqual(6);
  expect([asked[5].wait, asked.at(-1)?.wait]).toEqual([true, false]);
});

test.each([
  ["bytes that each become three", Buffer.alloc(3 * 2 ** 20, 0xff)],
  ["an escape sequence that never ends", Buffer.from(`\x1b]${";a".repeat(2 ** 20)}`)],
])("output stays within a report, for %s", (_name, bytes) => {
  const output = new OutputEnds();
  output.add(bytes);
  output.add(Buffer.from("\nthe end"));
  expect(output.text().length).toBeLessThanOrEqual(2 ** 20);
  expect(output.text().slice(-7)).toBe("the end");
});
