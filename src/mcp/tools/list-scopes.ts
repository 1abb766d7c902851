import * as z from "zod";
import { listCandidates } from "../../service/observation/candidates.ts";
import { compact } from "../definition/compact.ts";
import { EXAMPLE_ID, targetId } from "../definition/fields.ts";
import { listFilter } from "../definition/scope-fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "list_scopes",
  description:
    "List the functions, classes, config blocks or sections of a target, to select with patchdiff_observe_scopes.",
  effect: "reads",
  input: z.strictObject({ target_file_id: targetId, ...listFilter }),
  example: { target_file_id: EXAMPLE_ID, query: "retry" },
  asJson: compact,
  run: (caller, input) => listCandidates(caller, input.target_file_id, input),
});
