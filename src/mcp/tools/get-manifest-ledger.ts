import * as z from "zod";
import { getLedger } from "../../service/targets/logs.ts";
import { EXAMPLE_ID, logPaging } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "get_manifest_ledger",
  description: "List the facts of each accepted change to a target since its last save, newest first.",
  effect: "reads",
  input: z.strictObject({
    ...logPaging,
    include_previous_cycles: z.boolean().default(false).describe("Also list changes from before the last save."),
  }),
  example: { target_file_id: EXAMPLE_ID, include_previous_cycles: true },
  run: getLedger,
});
