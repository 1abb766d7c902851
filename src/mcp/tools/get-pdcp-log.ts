import * as z from "zod";
import { getLog } from "../../service/targets/logs.ts";
import { EXAMPLE_ID, logPaging, requestKey } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "get_pdcp_log",
  description: "List a target's accepted and rejected attempts, newest first.",
  effect: "reads",
  input: z.strictObject({
    ...logPaging,
    status: z.enum(["accepted", "rejected"]).optional().describe("Only attempts with this outcome."),
    client_request_id: requestKey.optional().describe("Only the attempt bound to this request key."),
  }),
  example: { target_file_id: EXAMPLE_ID, status: "rejected" },
  run: getLog,
});
