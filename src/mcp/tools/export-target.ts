import * as z from "zod";
import { EXPORT_FORMATS, exportTarget } from "../../service/targets/read.ts";
import { EXAMPLE_ID, targetId } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "export_target",
  description: "Return a target's whole text, however long. To look at a part, use patchdiff_read_target.",
  effect: "reads",
  input: z.strictObject({
    target_file_id: targetId,
    format: z.enum(EXPORT_FORMATS).default("canonical_lf").describe("original_eol restores the imported line endings."),
  }),
  example: { target_file_id: EXAMPLE_ID, format: "original_eol" },
  run: (caller, input) => exportTarget(caller, input.target_file_id, input.format),
});
