import * as z from "zod";
import { operationSchema } from "../../core/record/operations.ts";
import { invalidArgument } from "../../service/replies.ts";
import { submit } from "../../service/targets/submit.ts";
import type { Arguments } from "../definition/arguments.ts";
import { compact } from "../definition/compact.ts";
import {
  EXAMPLE_ENVELOPE,
  EXAMPLE_GROUPS,
  EXAMPLE_HASH,
  EXAMPLE_ID,
  envelope,
  expectedHash,
  expectedVersion,
} from "../definition/fields.ts";
import { bundleId, groups, INVALID_BATCH } from "../definition/scope-fields.ts";
import { defineTool } from "../definition/tool.ts";

const NAME = "submit_observed_operations";

// The forms are told apart by the members sent, even null ones.
function isBatch(sent: Arguments): boolean {
  return "observation_bundle_id" in sent || "groups" in sent;
}

export default defineTool({
  name: NAME,
  description:
    "Edit observed scopes: every operation lands or none does, and matches see only their scope. Single form: " +
    "observation_id and operations, with spans from the target's start. Batch form: observation_bundle_id, groups " +
    "and client_request_id, with spans from each scope's start. Leave out the other form's fields. An insertion " +
    "must lie strictly inside its scope and carry expected_before and expected_after. After an acceptance, observe again.",
  effect: "changes",
  input: z.strictObject({
    ...envelope,
    expected_target_version: expectedVersion.describe("The observation's target_version."),
    expected_current_hash: expectedHash.describe("The observation's target_current_hash."),
    observation_id: z.string().min(1).max(128).optional().describe("Single form: the scope to edit."),
    operations: z.array(operationSchema).min(1).optional().describe("Single form: applied in order."),
    observation_bundle_id: bundleId.optional(),
    groups: groups.optional(),
  }),
  example: {
    ...EXAMPLE_ENVELOPE,
    expected_current_hash: EXAMPLE_HASH,
    observation_bundle_id: EXAMPLE_ID,
    groups: EXAMPLE_GROUPS,
  },
  invalidCode: (sent) => (isBatch(sent) ? INVALID_BATCH : undefined),
  asJson: compact,
  run: (caller, { observation_id, operations, observation_bundle_id, groups, ...common }, sent) => {
    if (!isBatch(sent)) {
      if (observation_id && operations) return submit(caller, NAME, { ...common, observation_id, operations });
      return invalidArgument("Send observation_id with operations, or observation_bundle_id with groups.");
    }
    if ("observation_id" in sent || "operations" in sent) {
      return invalidArgument(
        "The single and batch forms cannot be mixed. Leave out one form's fields, even as null.",
        INVALID_BATCH,
      );
    }
    if (!observation_bundle_id || !groups || !common.client_request_id) {
      return invalidArgument(
        "The batch form needs observation_bundle_id, groups and client_request_id.",
        INVALID_BATCH,
      );
    }
    return submit(caller, NAME, { ...common, observation_bundle_id, groups });
  },
});
