import * as z from "zod";
import { replayTarget } from "../../service/targets/replay.ts";
import { EXAMPLE_ID, targetId } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "replay",
  description:
    "Check that a target's recorded history reproduces its current text. If the status is incomplete, call again with the cursor.",
  effect: "reads",
  input: z.strictObject({
    target_file_id: targetId,
    cursor: z.string().optional().describe("The cursor of an incomplete replay."),
  }),
  example: { target_file_id: EXAMPLE_ID },
  run: (caller, input) => replayTarget(caller, input.target_file_id, input.cursor),
});
