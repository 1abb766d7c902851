import type { Json } from "../../support/mcp-client.ts";
import type { Change, File } from "./trees.ts";

/** In the first a merge lands at once. The second requires the check, so its merges go through the queue. */
export const PROJECTS = ["free", "gated"] as const;
export const CHECK = "test";

/** No `branch` means main. */
export type Place = { project: string; branch?: string };

/** A commit or an action of the branch tool, as its client knew it. */
export type BranchWrite = Place & {
  /** Unique, and sent as the request key. */
  name: string;
  tool: string;
  changes: Change[];
  expectedPosition?: number;
  replies: Json[];
};

/** A reply of `search`, `read` or `check`, and the position that was asked for. */
export type Reading = Place & { tool: string; at?: number; reply: Json };

/** What a runner was given, and whether the service counted its report. A `late` one came after its lease. */
export type CheckRun = Place & { position: number; files: File[]; passed: boolean; late: boolean; counted: boolean };

export class BranchJournal {
  readonly writes: BranchWrite[] = [];
  readonly readings: Reading[] = [];
  readonly runs: CheckRun[] = [];
  /** Replies to runners that were not what their protocol gives. */
  readonly runnerFailures: Json[] = [];
}
