import * as z from "zod";
import { placementSchema } from "./target.ts";

/** A tree that never changes: a project or a branch's store, as one of its positions left it. */
export interface Snapshot {
  source: string;
  position: number;
}

/** Without a position, it is the latest. A query that takes one says which position that was. */
export type SnapshotRef = Pick<Snapshot, "source"> & Partial<Snapshot>;

/** One file of a tree. `id` and `version` name its contents, which never change. */
const treeEntrySchema = z.object({
  id: z.string(),
  version: z.int(),
  hash: z.string(),
  placement: placementSchema,
});
export type TreeEntry = z.infer<typeof treeEntrySchema>;

/** One file in two trees. It is null where it is not. */
export const treeChangeSchema = z.object({ before: treeEntrySchema.nullable(), after: treeEntrySchema.nullable() });
export type TreeChange = z.infer<typeof treeChangeSchema>;

/** The file as it ends up or, if it has gone, as it was. */
export function lastEntry({ before, after }: TreeChange): TreeEntry {
  return (after ?? before) as TreeEntry;
}

/** `changeset_id` is the last that touched it. */
const comparedEntrySchema = treeEntrySchema.extend({ changeset_id: z.string() });
export type ComparedEntry = z.infer<typeof comparedEntrySchema>;

/**
 * A file that was touched between two trees, whether or not they differ in it. `id` is the same in all the trees of a
 * project. A deleted file has an entry too, so null is one that was never there, or that the key cannot see.
 */
export const comparisonSchema = z.object({
  id: z.string(),
  before: comparedEntrySchema.nullable(),
  after: comparedEntrySchema.nullable(),
});
export type Comparison = z.infer<typeof comparisonSchema>;
