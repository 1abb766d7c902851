import * as z from "zod";

/** The receipt for one scope that was shown. Its bounds count code points. */
export const observationSchema = z.object({
  observation_id: z.string(),
  target_file_id: z.string(),
  editing_cycle_id: z.string(),
  target_version: z.int(),
  target_hash: z.string(),
  symbol_name: z.string(),
  symbol_kind: z.string(),
  symbol_parent: z.string().nullable(),
  scope_start: z.int(),
  scope_end: z.int(),
  scope_hash: z.string(),
  engine_version: z.string(),
  language: z.string().nullable(),
  observation_bundle_id: z.string().nullable(),
  bundle_ordinal: z.int().nullable(),
  consumed_by_log_id: z.string().nullable(),
});
export type Observation = z.infer<typeof observationSchema>;
