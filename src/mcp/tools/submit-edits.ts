import * as z from "zod";
import { editSchema } from "../../core/record/operations.ts";
import { submit } from "../../service/targets/submit.ts";
import { EXAMPLE_ENVELOPE, envelope, someGuard } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export const edits = z.array(editSchema).min(1).describe("Up to 1,000 exact-match edits, applied in order.");

export default defineTool({
  name: "submit_edits",
  description:
    "Replace exact text in one target: every edit lands or none does. Send at least one guard. Each match must name one copy; a rejection's diagnostic shows how to correct it.",
  effect: "changes",
  input: z.strictObject({ ...envelope, edits }).check(someGuard),
  example: { ...EXAMPLE_ENVELOPE, edits: [{ match: "timeout = 30", replace: "timeout = 60" }] },
  run: (caller, input) => submit(caller, "submit_edits", input),
});
