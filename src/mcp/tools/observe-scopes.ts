import * as z from "zod";
import { observeBundle } from "../../service/observation/observe.ts";
import { isFailure } from "../../service/replies.ts";
import { compact } from "../definition/compact.ts";
import { EXAMPLE_ID, pageChars, targetId } from "../definition/fields.ts";
import { INVALID_BATCH, includeLineStarts, selections } from "../definition/scope-fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "observe_scopes",
  description:
    "Show up to 32 scopes of a target, with the snapshot that patchdiff_commit_bundle takes. " +
    "Read the rest of a truncated scope with patchdiff_read_target, from scope_start + next_offset.",
  effect: "reads",
  input: z.strictObject({
    target_file_id: targetId,
    selections,
    max_chars: pageChars,
    include_line_starts: includeLineStarts,
  }),
  example: { target_file_id: EXAMPLE_ID, selections: [{ symbol_name: "Client.connect" }] },
  invalidCode: () => INVALID_BATCH,
  asJson: compact,
  run: async (caller, input) => {
    const reply = await observeBundle(caller, input.target_file_id, input.selections, input);
    if (isFailure(reply)) return reply;
    const snapshot = {
      target_file_id: reply.target_file_id,
      expected_target_version: reply.target_version,
      expected_current_hash: reply.target_current_hash,
      observation_bundle_id: reply.observation_bundle_id,
    };
    return { ...reply, snapshot };
  },
});
