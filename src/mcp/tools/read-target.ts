import * as z from "zod";
import { readTarget } from "../../service/targets/read.ts";
import { EXAMPLE_ID, pageChars, targetId } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "read_target",
  description: "Read one page of a target, with the version and hash that guard an edit. Continue from next_start.",
  effect: "reads",
  input: z.strictObject({
    target_file_id: targetId,
    start: z.int().nonnegative().default(0).describe("Code-point offset, from 0."),
    length: pageChars,
  }),
  example: { target_file_id: EXAMPLE_ID, start: 4000 },
  run: readTarget,
});
