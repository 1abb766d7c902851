import * as z from "zod";
import { storableText } from "../../service/names.ts";
import { findOccurrences } from "../../service/targets/read.ts";
import { capped, EXAMPLE_ID, targetId } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "find_occurrences",
  description:
    "Find every copy of an exact text in a target, overlapping ones included, numbered as occurrence_index counts them.",
  effect: "reads",
  input: z.strictObject({
    target_file_id: targetId,
    text: storableText.min(1).describe("Exact text; it may span lines."),
    context_chars: capped("Code points to show on each side", 40, 400, 0),
    start_occurrence: z
      .int()
      .min(1)
      .default(1)
      .describe("The first copy to list; continue from next_occurrence_index."),
    max_results: capped("Copies to list", 200, 200),
  }),
  example: { target_file_id: EXAMPLE_ID, text: "timeout" },
  run: findOccurrences,
});
