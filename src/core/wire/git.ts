// What the /v1 routes for git send, and the remote helper reads. docs/routes.md describes them.

import * as z from "zod";
import { placedVersionSchema } from "./v1.ts";

/** SHA-1 or SHA-256. */
export const commitIdSchema = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/, "must be a git commit's full id");

const lineSchema = z.object({
  position: z.int(),
  /** The last position that git shows. Any later ones hold parts of a commit whose push has not ended. */
  tip: z.int(),
});

const gitBranchSchema = lineSchema.extend({
  name: z.string(),
  /** Tells it from other branches that had its name. */
  id: z.uuid(),
  base_position: z.int(),
  /** Its position before its first changeset, and its base then. */
  start: z.object({ position: z.int(), base_position: z.int() }),
});
export type GitBranch = z.infer<typeof gitBranchSchema>;

export const gitRefsSchema = z.object({
  main: lineSchema,
  branches: gitBranchSchema.array(),
  /** Whether a file that git has may have been erased. */
  has_erasures: z.boolean(),
  /** To send next time. */
  seen: z.string(),
  /** Whether the history that was `seen` may read differently now. */
  rewritten: z.boolean(),
});
export type GitRefs = z.infer<typeof gitRefsSchema>;

export const gitPushSchema = z.object({
  position: z.int(),
  commit: commitIdSchema,
  /** Release 0.2.0 stored it, and so holds only its text files. */
  text_only: z.boolean(),
});
export type GitPush = z.infer<typeof gitPushSchema>;

/** A file that differs from the position before. `to` is null if it has gone, and `from` if it is new. */
const gitChangeSchema = z.object({
  from: z.string().nullable(),
  /** Whether what was at `from` was not text, or may not have been. */
  from_pointer: z.boolean(),
  to: placedVersionSchema.nullable(),
  endings_changed: z.boolean(),
});
export type GitChange = z.infer<typeof gitChangeSchema>;

const gitEntrySchema = z.object({
  position: z.int(),
  changeset_id: z.uuid(),
  key_name: z.string(),
  git_author: z.string().nullable(),
  /** For a merge: its branch, and those who wrote on it besides the author. */
  merged_branch: z.string().nullable(),
  co_authors: z.string().array(),
  /** As for a push. */
  text_only: z.boolean(),
  /** Whether a git push made it. */
  pushed: z.boolean(),
  /** In whole seconds since 1970. */
  time: z.int(),
  intent: z.string().nullable(),
  /** For an update: the branch's base before and after it. */
  update: z.object({ from: z.int(), to: z.int() }).nullable(),
  /** `changes` is one of this many parts. */
  slices: z.int(),
  changes: gitChangeSchema.array(),
});
export type GitEntry = z.infer<typeof gitEntrySchema>;

/** The entries up to the position `through`. A key with a path prefix gets only those that concern it. */
export const gitLogSchema = z.object({ entries: gitEntrySchema.array(), through: z.int() });
export type GitLog = z.infer<typeof gitLogSchema>;
