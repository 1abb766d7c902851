import * as z from "zod";
import { listCandidates } from "../../service/observation/candidates.ts";
import { observeBundle, observeSymbol, pageObservation } from "../../service/observation/observe.ts";
import { invalidArgument } from "../../service/replies.ts";
import { compact } from "../definition/compact.ts";
import { EXAMPLE_ID, pageChars, targetId } from "../definition/fields.ts";
import { INVALID_BATCH, includeLineStarts, listFilter, selections, symbolName } from "../definition/scope-fields.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "observe_scope",
  description:
    "See the functions, classes, config blocks or sections of a target. With no selector it lists candidates. " +
    "symbol_name observes one scope and selections up to 32, each with an observation_id for " +
    "patchdiff_submit_observed_operations. observation_id with offset pages through a scope.",
  effect: "reads",
  input: z.strictObject({
    target_file_id: targetId,
    ...listFilter,
    symbol_name: symbolName.optional(),
    selections: selections.optional(),
    observation_id: z.string().optional().describe("An open observation to page through."),
    offset: z.int().nonnegative().default(0).describe("Code points from the scope's start; continue from next_offset."),
    max_chars: pageChars,
    include_line_starts: includeLineStarts,
  }),
  example: { target_file_id: EXAMPLE_ID, selections: [{ symbol_name: "Client.connect" }, { symbol_name: "retry" }] },
  invalidCode: (sent) => (sent.selections ? INVALID_BATCH : undefined),
  asJson: compact,
  run: async (caller, input) => {
    const { target_file_id: id, selections, symbol_name, observation_id, query, kind } = input;
    if (selections) {
      const standsAlone = !(symbol_name || query || observation_id || kind || input.offset);
      if (standsAlone) return observeBundle(caller, id, selections, input);
      const detail =
        "selections cannot go with symbol_name, query, observation_id, kind or offset. Send it without them.";
      return invalidArgument(detail, INVALID_BATCH);
    }
    if (symbol_name && observation_id) return invalidArgument("Send symbol_name or observation_id, not both.");
    if (symbol_name) return observeSymbol(caller, id, { symbol_name, kind }, input);
    return observation_id ? pageObservation(caller, id, observation_id, input) : listCandidates(caller, id, input);
  },
});
