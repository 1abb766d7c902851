// What a runner and the routes under /v1/projects/:project/runner send each other.

import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { isStorableText } from "../text/encoding.ts";
import { placedVersionSchema, versionSchema } from "./v1.ts";

/** With nothing to do, a runner asks this often: it sleeps, or the service holds its request. */
export const POLL_MS = 12_000;

export const checkName = z
  .string()
  .regex(/^\w[\w.:-]{0,63}$/, "must be up to 64 ASCII letters, digits and _ . : -, such as unit-tests");

export const leaveRequest = z.strictObject({ runner_id: z.uuid() });

export const claimRequest = leaveRequest.extend({
  checks: checkName.array().min(1).max(LIMITS.checksPerProject),
  /** Whether to hold the request until there is work, for up to POLL_MS. */
  wait: z.boolean().default(false),
});

export const renewRequest = leaveRequest.extend({ lease_id: z.uuid() });

const viewFile = placedVersionSchema.extend({ hash: z.string() });
export type ViewFile = z.infer<typeof viewFile>;

/** A run, and the files of its view at one position. */
const assignment = z.object({
  lease_id: z.string(),
  name: z.string(),
  paths: z.string().array(),
  branch: z.string().nullable(),
  position: z.int(),
  files: viewFile.array(),
});
export type Assignment = z.infer<typeof assignment>;

/** `again` says that another claim may find work at once. */
export const claimReply = z.object({ run: assignment.nullable(), again: z.boolean() });
export type Claim = z.infer<typeof claimReply>;

export const textsRequest = z.strictObject({ files: versionSchema.array().min(1).max(LIMITS.filesPerCommit) });

/** As many of the first as fit. Null for one that was erased. */
export const textsReply = z.object({ texts: z.string().nullable().array().min(1) });

export const reportRequest = z.strictObject({
  lease_id: z.uuid(),
  position: z.int32(),
  exit_code: z.int32().optional(),
  cause: z.enum(["timeout", "killed", "not_started"]).optional(),
  output: z.string().max(LIMITS.checkOutputBytes).refine(isStorableText, "holds NUL or a lone surrogate"),
});
export type Report = z.infer<typeof reportRequest>;

/** Of a renewal or a report: false if the lease had run out. */
export const leaseReply = z.object({ counted: z.boolean() });
