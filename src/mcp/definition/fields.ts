// Arguments that several tools share.
import * as z from "zod";
import { allowCodeSchema } from "../../core/edit/allow.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Guards } from "../../core/record/guards.ts";
import { codePointLength } from "../../core/text/offsets.ts";
import { branchName, projectName } from "../../service/names.ts";

export const targetId = z.string().min(1).describe("The target's id.");

export const intent = z
  .string()
  .min(1)
  .refine(
    (text) => codePointLength(text) <= LIMITS.intentChars,
    `longer than ${LIMITS.intentChars} characters. Shorten it`,
  )
  .describe("Why, in a sentence.");

export const requestKey = z
  .string()
  .refine((key) => /^[ -~]{1,128}$/.test(key), "must be 1 to 128 printable ASCII characters")
  .describe("A new random key for each attempt. Reuse it only to resend a call unchanged: it then applies once.");

export const expectedVersion = z.int().nonnegative().describe("Guard: the version that you last saw.");

export const expectedHash = z
  .string()
  .regex(/^[0-9a-f]{64}$/, "must be 64 lowercase hexadecimal digits")
  .describe("Guard: the current_hash that you last saw.");

export const parentLogId = z.string().max(128).describe("The pdcp_log_id of the rejected attempt that this corrects.");

export const project = projectName.optional().describe("Default: the key's");

export const branch = branchName.optional().describe("Default: the key's, or main");

export const position = z.int32().nonnegative().optional();

/** What the tools that show files take. */
export const viewFields = { project, branch, at: position.describe("Show main at this position") };

/** A count that is clamped to its cap, not refused. */
export function capped(
  description: string,
  fallback: number,
  cap: number,
  least = 1,
): z.ZodPipe<z.ZodDefault<z.ZodInt>, z.ZodTransform<number, number>> {
  return z
    .int()
    .min(least)
    .default(fallback)
    .describe(`${description}, at most ${cap}.`)
    .transform((count) => Math.min(count, cap));
}

export const pageChars = capped("Code points to return", 4000, LIMITS.pageChars);

export const guards = {
  expected_target_version: expectedVersion.optional(),
  expected_current_hash: expectedHash.optional(),
};

/** What every submit tool takes besides its payload. */
export const envelope = {
  target_file_id: targetId,
  intent,
  ...guards,
  client_request_id: requestKey.optional(),
  parent_pdcp_log_id: parentLogId.optional(),
};

export const someGuard = z.refine<Guards>(
  (input) => input.expected_target_version !== undefined || input.expected_current_hash !== undefined,
  "send expected_target_version, expected_current_hash or both, as a read gave them",
);

export const logPaging = {
  target_file_id: targetId,
  limit: capped("Entries to return", 50, 200),
  before_sequence: z.int().optional().describe("The next_sequence of the previous page."),
};

export const allow = z.array(allowCodeSchema).optional().describe("Refusals to let through");

export const outputOffset = z.int().nonnegative().optional().describe("next_offset of the output");

export const waitSeconds = z.int().nonnegative().optional().describe(`At most ${LIMITS.waitSeconds}`);

/** What `commit` and `revert` both take. */
export const changesetFields = {
  project,
  branch,
  intent,
  client_request_id: requestKey.optional(),
  dry_run: z.boolean().optional().describe("Show the result; write nothing"),
  allow,
};

export const NEXT_CURSOR = "next_cursor of the last page";

export const EXAMPLE_ID = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
export const EXAMPLE_HASH = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
export const EXAMPLE_GROUPS = [
  { observation_id: EXAMPLE_ID, operations: [{ op: "match" as const, match: "return 30", replace: "return 60" }] },
];
export const EXAMPLE_ENVELOPE = {
  target_file_id: EXAMPLE_ID,
  intent: "Raise the timeout",
  expected_target_version: 3,
  client_request_id: "k7f3q9x2",
};
