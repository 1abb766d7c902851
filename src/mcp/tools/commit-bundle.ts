import * as z from "zod";
import { submit } from "../../service/targets/submit.ts";
import { compact } from "../definition/compact.ts";
import {
  EXAMPLE_GROUPS,
  EXAMPLE_HASH,
  EXAMPLE_ID,
  expectedHash,
  expectedVersion,
  intent,
  parentLogId,
  requestKey,
  targetId,
} from "../definition/fields.ts";
import { bundleId, groups, INVALID_BATCH } from "../definition/scope-fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "commit_bundle",
  description:
    "Edit scopes from patchdiff_observe_scopes: every group lands or none does. Matches and spans see only their own " +
    "scope. An insertion must lie strictly inside it and carry expected_before and expected_after. After an acceptance, observe again.",
  effect: "changes",
  input: z.strictObject({
    snapshot: z
      .strictObject({
        target_file_id: targetId,
        expected_target_version: expectedVersion,
        expected_current_hash: expectedHash,
        observation_bundle_id: bundleId,
      })
      .describe("The observation's snapshot, unchanged."),
    intent,
    groups,
    client_request_id: requestKey,
    parent_pdcp_log_id: parentLogId.optional(),
  }),
  example: {
    snapshot: {
      target_file_id: EXAMPLE_ID,
      expected_target_version: 3,
      expected_current_hash: EXAMPLE_HASH,
      observation_bundle_id: EXAMPLE_ID,
    },
    intent: "Raise the timeout",
    groups: EXAMPLE_GROUPS,
    client_request_id: "k7f3q9x2",
  },
  invalidCode: () => INVALID_BATCH,
  asJson: (result) => compact(result, "compact"),
  run: (caller, { snapshot, ...rest }) => submit(caller, "commit_bundle", { ...snapshot, ...rest }),
});
