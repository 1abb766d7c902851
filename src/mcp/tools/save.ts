import * as z from "zod";
import { saveTarget } from "../../service/targets/save.ts";
import { EXAMPLE_ID, guards, targetId } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "save",
  description:
    "Snapshot a target and start a new editing cycle, which ends all its open observations. Text and version stay; accepted edits are durable without it.",
  effect: "adds",
  input: z.strictObject({ target_file_id: targetId, ...guards }),
  example: { target_file_id: EXAMPLE_ID, expected_target_version: 4 },
  run: (caller, input) => saveTarget(caller, input.target_file_id, input),
});
