// The command has no parsers, so folder sync asks the service for the merges that need them.
import * as z from "zod";
import { LIMITS } from "../limits.ts";

const text = z.string().max(LIMITS.parsedBytesPerFile);

export const mergeRequestSchema = z.strictObject({
  path: z.string(),
  base: text,
  ours: text,
  theirs: text,
  settle: z.enum(["ours", "theirs"]),
});
export type MergeRequest = z.infer<typeof mergeRequestSchema>;

/** `conflict_at` is where the first conflict starts in `theirs`. */
export const mergeReplySchema = z.object({ text: z.string(), conflict_at: z.number().optional() });
export type MergeReply = z.infer<typeof mergeReplySchema>;
