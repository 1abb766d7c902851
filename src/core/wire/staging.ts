// How a change of any size reaches the service: stage its lists, upload what is missing, then land it.
// docs/routes.md describes the routes.

import * as z from "zod";
import { entrySchema } from "../tree/target.ts";

export { type Entry, entrySchema } from "../tree/target.ts";

export const hashSchema = entrySchema.shape.hash;

export const stagedFileSchema = z.strictObject({
  path: z.string(),
  /** Where the file is now, if it moves. */
  from: z.string().optional(),
  /** The rev that the file must have, or null if there must be none. */
  rev: z.string().nullable().optional(),
  /** Null deletes. */
  entry: entrySchema.nullable(),
  /** The file has these contents already, so they need no upload. */
  unchanged: z.boolean().optional(),
});
export type StagedFile = z.infer<typeof stagedFileSchema>;

export const stagedSchema = z.object({
  /** Names the list in a landing. */
  list: hashSchema,
  /** The chunks to upload. */
  missing: hashSchema.array(),
  /** The paths that were left out of the list, because the operator has erased those contents there. */
  erased: z.string().array(),
});
export type Staged = z.infer<typeof stagedSchema>;

export interface Landing {
  branch: string;
  lists: string[];
  intent: string;
  client_request_id: string;
  dry_run?: boolean;
  /** Without it or `opens_at`, each file needs a `rev`. */
  expected_position?: number;
  /**
   * `opens_at` opens the branch at a position of main, in place of the one at `expected_position` if that is sent too.
   * `update_to` moves its base there. With either, the lists are the branch's whole difference from main at that position.
   */
  opens_at?: number;
  update_to?: number;
  /** The git commit that is pushed, and its author as `Name <address>`. */
  commit?: string;
  git_author?: string;
  /** What git could not merge into a branch. With markers, `legal_middles` counts the file's own `=======` lines. */
  conflicts?: { path: string; legal_middles?: number }[];
}

/** A dry run has neither id nor position. */
export const landedSchema = z.object({
  changeset_id: z.string().nullable(),
  position: z.int().optional(),
});
export type Landed = z.infer<typeof landedSchema>;
