import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../infra/paths.ts";

test("the demo edits, deduplicates, refuses, replays, checks and merges, then removes its data", async () => {
  const TMPDIR = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(TMPDIR, { recursive: true }));
  const options = { cwd: packageRoot, env: { ...process.env, TMPDIR } };
  const { stdout } = await promisify(execFile)(process.execPath, ["infra/demo/main.ts"], options);

  expect(stdout.match(/(?<=^ {3})\w+: .*|^\+ .*/gm)).toEqual([
    "accepted: change_count=2, after_version=1, deduplicated=false",
    "accepted: after_version=1, deduplicated=true",
    "rejected: code=BUNDLE_VERSION_MISMATCH, current_version=1",
    '+    return call("quote", parcel, timeout=30)',
    '+        return call("poll", code, timeout=30)',
    "success: accepted_transactions_replayed=1, materialized_state_matches=true",
    "accepted: branch=ann, opened=true",
    "accepted: branch=bob, opened=true",
    "ok: state=failed, exit_code=1",
    "ok: state=passed, exit_code=0",
    "ok: branch=bob, state=queued",
    "ok: branch=ann, state=queued",
    "ok: branch=bob, state=merged",
    "ok: branch=ann, state=merged",
  ]);
  expect(stdout).toMatch(/FAILED a heavy parcel: got 35, expected 45.*kilos > 20.*name\.trim/s);
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("patchdiff"))).toEqual([]);
}, 180_000);
