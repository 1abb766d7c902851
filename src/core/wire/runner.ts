// What a runner and the routes under /v1/projects/:project/runner send each other.

import * as z from "zod";
import { LIMITS } from "../limits.ts";
import { isStorableText } from "../text/encoding.ts";
import { hashSchema } from "./staging.ts";

/** In place of a check's name, it stands for the shell commands of the tool `run`. */
export const SHELL = "";

export const checkName = z
  .string()
  .regex(/^\w[\w.:-]{0,63}$/, "must be up to 64 ASCII letters, digits and _ . : -, such as unit-tests");

const offered = checkName.or(z.literal(SHELL));
const storable = z.string().refine(isStorableText, "holds NUL or a lone surrogate");

export const leaveRequest = z.strictObject({ runner_id: z.uuid() });

export const claimRequest = leaveRequest.extend({
  checks: offered
    .array()
    .min(1)
    .max(LIMITS.checksPerProject + 1),
  /** For each check, a hash of all that its result depends on, other than the tree. */
  recipes: z.record(checkName, z.hex().max(64)).default({}),
  /** Those whose command reads its arguments. Default: all. */
  take_paths: checkName.array().max(LIMITS.checksPerProject).optional(),
  /** The leases to renew. */
  holding: z.uuid().array().max(LIMITS.runnerJobs).default([]),
  /** Whether it can take another run. */
  free: z.boolean().default(true),
  /** The newest run that it was given. */
  last_run_id: z.int().optional(),
});
export type ClaimRequest = z.infer<typeof claimRequest>;

export const assignment = z.object({
  run_id: z.int(),
  lease_id: z.string(),
  name: z.string(),
  command: z.string().nullable(),
  paths: z.string().array(),
  /** With `position`, the run's snapshot. Null for main. `id` and `start` are as the routes for git give them. */
  branch: z
    .object({ id: z.string(), name: z.string(), start: z.object({ position: z.int(), base_position: z.int() }) })
    .nullable(),
  position: z.int(),
});
export type Assignment = z.infer<typeof assignment>;

export const claimReply = z.object({
  run: assignment.nullable(),
  /** The leases whose runs are no longer this runner's, or no longer needed. */
  ended: z.string().array(),
  /** An erasure or a restore has changed history since the runner's last run. */
  rewritten: z.boolean(),
  /** Another claim may find work at once. */
  again: z.boolean(),
  /** No run is under way or waits for this runner, and the queue is empty or the mirror's to move on. A ring will tell of more. */
  idle: z.boolean(),
});
export type Claim = z.infer<typeof claimReply>;

export const snapshotRequest = z.strictObject({ branch_id: z.uuid().optional(), position: z.int32().nonnegative() });

export const unapprovedRequest = z.strictObject({ run_id: z.int() });

/** Why a run failed, where an exit code does not say it. */
export const reportedCause = z.enum([
  "timeout",
  "killed",
  "not_started",
  "setup_failed",
  "setup_needed",
  "changed_files",
  "disk_full",
  "output_limit",
  "process_limit",
  "too_many_changes",
  "changes_unreadable",
]);
export type Cause = z.infer<typeof reportedCause>;

export const changedPath = z.object({ path: storable, change: z.enum(["added", "modified", "deleted"]) });
export type ChangedPath = z.infer<typeof changedPath>;

/** What a command did to the files of its view. */
export const changesSchema = z.object({
  /** The first of them. */
  listed: changedPath.array().max(LIMITS.changedPathsListed),
  count: z.int().positive(),
  /** Its start. */
  diff: storable.max(LIMITS.runDiffChars),
  /** All of them, as the runner has staged them, unless there is an `obstacle` to their landing. */
  lists: hashSchema.array(),
  obstacle: z.object({ path: storable, code: z.string(), failure_detail: storable }).optional(),
});
export type Changes = z.infer<typeof changesSchema>;

export const reportRequest = z.strictObject({
  lease_id: z.uuid(),
  exit_code: z.int32().optional(),
  cause: reportedCause.optional(),
  output: storable.max(LIMITS.checkOutputBytes),
  changes: changesSchema.optional(),
});
export type Report = z.infer<typeof reportRequest>;

/** False if the lease had run out. */
export const reportReply = z.object({ counted: z.boolean() });
