import type { BranchJournal } from "./branches/journal.ts";
import { RUNNER_FAULTS } from "./branches/runner.ts";
import type { StoredBranches } from "./branches/stored.ts";
import { BRANCH_WORK } from "./branches/work.ts";
import { KILLS, NETWORK_FAULTS } from "./faults.ts";
import { acknowledgement, type Operation } from "./journal.ts";
import { CLIENT_FAULTS } from "./operate.ts";
import type { Tally } from "./tally.ts";
import { KEY_REUSE, WRITES } from "./writes.ts";

export type Counts = Record<"operations" | "outcomes" | "retries" | "faults", Tally>;

const MERGED = "branch merged at once";
const LANDED = "branch merged by the queue";
const CONFLICTED = "branch updated with conflicts";

export function count(operation: Pick<Operation, "kind" | "replies">, { operations, outcomes }: Counts) {
  const acknowledged = acknowledgement(operation);
  const { status, code, files = [] } = acknowledged ?? operation.replies[0];
  operations.add(`${operation.kind}, ${acknowledged ? "acknowledged" : "not acknowledged"}`);
  outcomes.add(code ? `${status}: ${code}` : status);
  if (status === "accepted" && files.length > 1) outcomes.add("accepted, of which over several files");
  if (files.some(({ rebased }: { rebased: boolean }) => rebased)) outcomes.add("accepted, of which rebased");
  if (operation.replies.some(({ deduplicated }) => deduplicated)) outcomes.add("any, of which deduplicated");
}

export function countBranches({ writes, runs }: BranchJournal, { changesets }: StoredBranches, { outcomes }: Counts) {
  for (const { merged_store, key } of changesets) if (merged_store) outcomes.add(key ? MERGED : LANDED);
  for (const write of writes) if (acknowledgement(write)?.conflicts?.length > 0) outcomes.add(CONFLICTED);
  for (const { passed, counted } of runs) if (counted) outcomes.add(passed ? "check passed" : "check failed");
}

/** A run says nothing about a write that never succeeded, or a fault that never struck. */
export function neverSeen({ operations, outcomes, faults }: Counts): string[] {
  const writes = Object.keys({ ...WRITES, ...BRANCH_WORK }).map(
    (kind) => `${kind}, ${kind === KEY_REUSE ? "not " : ""}acknowledged`,
  );
  return [
    ...writes.filter((name) => !operations.has(name)),
    ...[MERGED, LANDED].filter((name) => !outcomes.has(name)),
    ...[...NETWORK_FAULTS, ...CLIENT_FAULTS, ...RUNNER_FAULTS, ...KILLS].filter((name) => !faults.has(name)),
  ];
}
