import * as z from "zod";

/** One version of a file. */
export interface TargetState {
  text: string;
  version: number;
  hash: string;
}

/** Everything about a target but its text. */
export const placementSchema = z.strictObject({
  path: z.string(),
  deleted: z.boolean(),
  executable: z.boolean(),
  line_endings: z.enum(["none", "lf", "crlf", "cr", "mixed"]),
  export_ending: z.enum(["lf", "crlf", "cr"]),
  /** See `ExactEndings`. */
  odd_endings: z.string().optional(),
  /** Only for an entry that is not text. It is that entry's text too, less the final LF. */
  pointer: z.string().optional(),
});
export type Placement = z.infer<typeof placementSchema>;

/** What a path holds. `hash` is that of its LF text, or of its pointer's. */
export const entrySchema = placementSchema
  .omit({ path: true, deleted: true })
  .extend({ hash: z.string().regex(/^[0-9a-f]{64}$/, "must be a SHA-256 in hex") });
export type Entry = z.infer<typeof entrySchema>;

export const PLACEMENT_FIELDS = placementSchema.keyof().options;

export function samePlacement(a: Placement, b: Placement): boolean {
  return PLACEMENT_FIELDS.every((field) => a[field] === b[field]);
}

/** A create (event 0, with nothing before it), move, delete, revival or attribute change. */
export const pathEventSchema = z.object({
  event_index: z.int(),
  changeset_id: z.string(),
  before: placementSchema.nullable(),
  after: placementSchema,
});
export type PathEvent = z.infer<typeof pathEventSchema>;
