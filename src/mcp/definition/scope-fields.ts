// Arguments that the `observed` and `observed_v2` tools share.
import * as z from "zod";
import { groupSchema } from "../../core/record/operations.ts";
import { cursorOf } from "../../service/cursors.ts";

export const INVALID_BATCH = "INVALID_BATCH_REQUEST";

export const symbolName = z
  .string()
  .min(1)
  .describe("A listed name, parent.name, name#2 for the second of a name, or <file> for the whole target.");

const symbolKind = z.string().min(1).describe("Only symbols of this kind, such as function, class or section.");

export const listFilter = {
  query: z.string().optional().describe("List only names that contain this, in any letter case."),
  kind: symbolKind.optional(),
  cursor: cursorOf(z.int().nonnegative()).optional().describe("The next_cursor of the previous list."),
};

export const selections = z
  .array(z.strictObject({ symbol_name: symbolName, kind: symbolKind.optional() }))
  .min(1)
  .describe("1 to 32 scopes that do not overlap, observed together as one bundle.");

export const includeLineStarts = z.boolean().optional().describe("Also give the offset at which each line starts.");

export const bundleId = z.string().min(1).max(128).describe("The bundle that the groups edit.");

export const groups = z
  .array(groupSchema)
  .min(1)
  .describe("One group for each scope to change: up to 32 groups and 128 operations in all.");
