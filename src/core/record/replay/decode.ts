import * as z from "zod";
import { decodeJson } from "../../json/read.ts";
import { editSchema, groupSchema, operationSchema } from "../operations.ts";

const MAX_EVIDENCE_DEPTH = 64;

const envelope = {
  protocol_version: z.string(),
  runtime_version: z.string(),
  target_file_id: z.string(),
  editing_cycle_id: z.string(),
  intent: z.string(),
  expected_target_version: z.number().optional(),
  expected_current_hash: z.string().optional(),
  parent_pdcp_log_id: z.string().optional(),
  // Sound evidence is a few levels deep. Thousands would overflow the stack when it is compared.
  scope_evidence: z
    .unknown()
    .refine((value) => nestsWithin(value, MAX_EVIDENCE_DEPTH))
    .optional(),
};

const recordSchema = z.union([
  z.strictObject({ ...envelope, edits: z.array(editSchema).min(1) }),
  z.strictObject({ ...envelope, operations: z.array(operationSchema).min(1), observation_id: z.string().optional() }),
  z.strictObject({ ...envelope, replacement: z.string() }),
  z.strictObject({ ...envelope, observation_bundle_id: z.string(), groups: z.array(groupSchema).min(1) }),
]);
export type DecodedRecord = z.infer<typeof recordSchema>;

export function decodeRecord(content: string): DecodedRecord | undefined {
  return decodeJson(recordSchema, content);
}

function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((member) => nestsWithin(member, depth - 1));
}
