import * as z from "zod";
import { placementSchema } from "../core/tree/target.ts";
import type { Db } from "./database.ts";
import { loadValue } from "./rows.ts";

export const ignoreFile = z.object({
  /** Otherwise it is in the branch's view. */
  on_main: z.boolean(),
  path: z.string(),
  id: z.string(),
  version: z.int(),
  export_ending: placementSchema.shape.export_ending,
  odd_endings: z.string().nullish(),
  /** Null if that version has yet to be loaded. */
  content: z.string().nullable(),
});
export type IgnoreFile = z.infer<typeof ignoreFile>;

/** The files of this name above these paths. Some may lie outside the key's scope, so no reply may quote them. */
export function findControlFiles(db: Db, name: string, source: string, paths: string[]): Promise<IgnoreFile[]> {
  return loadValue(db, ignoreFile.array(), "select control_files($1, $2, $3) as value", [name, source, paths]);
}
