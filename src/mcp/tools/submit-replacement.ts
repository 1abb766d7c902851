import * as z from "zod";
import { submit } from "../../service/targets/submit.ts";
import { EXAMPLE_ENVELOPE, envelope, someGuard } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export const replacement = z.string().describe("The whole new text, up to 1 MiB, with nothing left out. May be empty.");

export default defineTool({
  name: "submit_replacement",
  description:
    "Replace a target's whole text. Send at least one guard. For a local change, use patchdiff_submit_edits.",
  effect: "changes",
  input: z.strictObject({ ...envelope, replacement }).check(someGuard),
  example: { ...EXAMPLE_ENVELOPE, replacement: "timeout = 60\n" },
  run: (caller, input) => submit(caller, "submit_replacement", input),
});
