// What the /v1 routes send, and the command reads.
import * as z from "zod";
import { historyEntrySchema } from "../record/replay/entry.ts";
import { pathEventSchema, placementSchema } from "../tree/target.ts";

export const keyScopeSchema = z.object({
  tenant_id: z.string(),
  project: z.string().nullable(),
  path_prefix: z.string().nullable(),
  name: z.string(),
  branches_only: z.boolean(),
  runner: z.boolean(),
});
export type KeyScope = z.infer<typeof keyScopeSchema>;

/** A target's text at some time. */
export const versionSchema = z.object({ id: z.uuid(), version: z.int32().nonnegative() });
export type Version = z.infer<typeof versionSchema>;

/** The same, with the path and attributes of its live file. */
export const placedVersionSchema = versionSchema.extend(placementSchema.omit({ deleted: true }).shape);

/** On a branch's copy of a file: the target of main that it stands for. */
const originId = z.string().optional();

export const listedFileSchema = z.object({
  path: z.string(),
  target_file_id: z.string(),
  origin_id: originId,
  rev: z.string(),
  hash: z.string(),
  /** Of the stored LF text, in UTF-8. */
  bytes: z.int(),
  line_endings: placementSchema.shape.line_endings,
  export_ending: placementSchema.shape.export_ending,
  odd_endings: placementSchema.shape.odd_endings,
  pointer: placementSchema.shape.pointer,
  executable: z.boolean(),
});
export type ListedFile = z.infer<typeof listedFileSchema>;

/** A target's two ends, from one snapshot. Its entries up to `version` follow it. */
export const targetRecordSchema = z.object({
  type: z.literal("target"),
  target_file_id: z.string(),
  version: z.int(),
  hash: z.string(),
  /** The SHA-256 of the stored text, where `hash` is the column beside it. */
  text_hash: z.string(),
  placement: placementSchema,
  path_event_count: z.int(),
  path_events: pathEventSchema.array(),
  /** Above 0 for a branch's copy, which goes on from its origin's version, and for a withheld history. */
  import_version: z.int().optional(),
  import_hash: z.string(),
  import_text: z.string(),
  /** The key may not see the file's earlier text, so its history starts at its current version. */
  history_withheld: z.literal(true).optional(),
});
export type TargetRecord = z.infer<typeof targetRecordSchema>;

export const historyRecordSchema = z.discriminatedUnion("type", [
  targetRecordSchema,
  historyEntrySchema.extend({ type: z.literal("entry") }),
]);
export type HistoryRecord = z.infer<typeof historyRecordSchema>;

/** A changeset, and the state in which it left one file. */
export const fileChangeSchema = z.object({
  changeset_id: z.string(),
  key_name: z.string(),
  /** Whether the key that asks made it. */
  own: z.boolean(),
  /** Its first 100 characters. */
  intent: z.string().nullable(),
  target_file_id: z.string(),
  origin_id: originId,
  rev: z.string(),
  hash: z.string(),
  placement: placementSchema,
});
export type FileChange = z.infer<typeof fileChangeSchema>;

/** Set to true in the `_meta` of a tool call, it asks for JSON whatever the key's response mode. */
export const JSON_REPLY = "patchdiff/json";

/** Set to true there, it asks for patches with each file's own line endings, as `git apply` needs them. */
export const EXACT_PATCHES = "patchdiff/exact-patches";
