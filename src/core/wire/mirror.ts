// What the mirror and the service say to each other. docs/origin.md describes the whole.

import * as z from "zod";
import { LIMITS } from "../limits.ts";
import { commitIdSchema } from "./git.ts";

export const landSchema = z.enum(["pr", "push"]);
export type Land = z.infer<typeof landSchema>;

export const stateRequest = z.strictObject({ land: landSchema, advance: z.boolean() });

const position = z.int32().nonnegative();
const line = z.object({ id: z.uuid(), name: z.string(), start: z.object({ position, base_position: position }) });

/** An open branch that the queue has offered at some time. */
const handoverSchema = line.extend({
  state: z.string(),
  position,
  base_position: position,
  message: z.string().nullable(),
  author: z.string(),
  co_authors: z.string().array(),
  /** While it waits for the mirror: the snapshot that passed, which is main and the branches up to this one. */
  offer: z.object({ line, position, main_position: position, time: z.int() }).nullable(),
  /** It `stands` also if the branch is open only because a mirror, since cut off, has brought in people's commits. */
  published: z.object({ position, commit: commitIdSchema, stands: z.boolean() }).nullable(),
  url: z.string().nullable(),
  /** What was passed on from the forge. */
  heard: z.string().array(),
  earlier_refs: z.int(),
});
export type Handover = z.infer<typeof handoverSchema>;

export const mirrorStateSchema = z.object({
  follows_origin: z.boolean(),
  /** Main's position, if a mirror wrote it. */
  mirrored_position: position.nullable(),
  /** Offers are in the queue's order. */
  branches: handoverSchema.array(),
});
export type MirrorState = z.infer<typeof mirrorStateSchema>;

const member = z.strictObject({ id: z.uuid(), position });

export const claimRequest = z.strictObject({ branches: member.array().min(1).max(LIMITS.openBranches) });
export const openingRequest = member;
export const claimReply = z.object({ claimed: z.boolean() });

export const REVIEW_CHARS = 8000;
const text = z.string().refine((each) => each.isWellFormed() && !each.includes("\0"), "must be text");

/** What became of a branch as it was at `position`. Each ends its claim. */
export const reportRequest = z.discriminatedUnion("outcome", [
  member.extend({ outcome: z.literal("released") }),
  /** The mirror that had the right to open its pull request has surely opened none. */
  member.extend({ outcome: z.literal("unopened") }),
  /** It passed on a main that is too old for its ref. */
  member.extend({ outcome: z.literal("outdated") }),
  /** Its ref holds commits that the origin's main has dropped. It needs a new one. */
  member.extend({ outcome: z.literal("stranded"), earlier_refs: z.int() }),
  member.extend({ outcome: z.literal("merged"), commit: commitIdSchema.optional() }),
  member.extend({
    outcome: z.literal("published"),
    commit: commitIdSchema,
    url: z
      .url({ protocol: /^https?$/ })
      .max(2000)
      .optional(),
  }),
  member.extend({
    outcome: z.literal("sent_back"),
    code: z.enum(["origin_refused", "changes_requested", "pull_request_closed", "origin_commits"]),
    message: text.pipe(z.string().max(2 * REVIEW_CHARS)),
    heard: text.pipe(z.string().max(100)).array().max(10_000).optional(),
  }),
  /** People's commits on the published branch, up to `commit`, have come into it. The ref has its work up to `ref_position`. */
  member.extend({
    outcome: z.literal("adopted"),
    commit: commitIdSchema,
    was_published: z.boolean(),
    ref_position: position,
  }),
]);
export type MirrorReport = z.infer<typeof reportRequest>;
