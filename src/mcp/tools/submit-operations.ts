import * as z from "zod";
import { operationSchema } from "../../core/record/operations.ts";
import { submit } from "../../service/targets/submit.ts";
import { EXAMPLE_ENVELOPE, envelope, someGuard } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export const operations = z
  .array(operationSchema)
  .min(1)
  .describe("Up to 1,000 match or span operations, applied in order.");

export default defineTool({
  name: "submit_operations",
  description:
    "Edit one target by exact matches and code-point spans: every operation lands or none does. Send at least one guard. Each operation sees the text as earlier ones left it.",
  effect: "changes",
  input: z.strictObject({ ...envelope, operations }).check(someGuard),
  example: {
    ...EXAMPLE_ENVELOPE,
    operations: [{ op: "span", start: 10, end: 12, expected_text: "30", replace: "60" }],
  },
  run: (caller, input) => submit(caller, "submit_operations", input),
});
