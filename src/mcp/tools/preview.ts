import * as z from "zod";
import { invalidArgument } from "../../service/replies.ts";
import { preview } from "../../service/targets/submit.ts";
import { EXAMPLE_ID, envelope, intent, requestKey, someGuard } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { edits } from "./submit-edits.ts";
import { operations } from "./submit-operations.ts";
import { replacement } from "./submit-replacement.ts";

export default defineTool({
  name: "preview",
  description:
    "Answer as a submit would, for one of edits, operations and replacement, and write nothing. Send at least one guard.",
  effect: "reads",
  input: z
    .strictObject({
      ...envelope,
      intent: intent.default("Preview"),
      client_request_id: requestKey.optional().describe("Ignored: a preview neither reads nor binds a key."),
      edits: edits.optional(),
      operations: operations.optional(),
      replacement: replacement.optional(),
    })
    .check(someGuard),
  example: { target_file_id: EXAMPLE_ID, expected_target_version: 3, edits: [{ match: "30", replace: "60" }] },
  run: (caller, { edits, operations, replacement, client_request_id: _key, ...common }) => {
    if ([edits, operations, replacement].filter(Boolean).length <= 1) {
      if (edits) return preview(caller, { ...common, edits });
      if (operations) return preview(caller, { ...common, operations });
      if (replacement !== undefined) return preview(caller, { ...common, replacement });
    }
    return invalidArgument("Send exactly one of edits, operations and replacement.");
  },
});
