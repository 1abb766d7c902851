import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { storableText } from "../../service/names.ts";
import { revert } from "../../service/revert/revert.ts";
import { changesetFields, EXAMPLE_ID } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { receiptText } from "../text/changes.ts";

export default defineTool({
  name: "revert",
  description:
    "Undo changesets as one new changeset, keeping all other work. Refused if later work touched the same text.",
  effect: "changes",
  input: z.strictObject({
    ...changesetFields,
    changeset_ids: z
      .array(storableText.max(128))
      .min(1)
      .max(LIMITS.changesetsPerRevert)
      .describe("From commit or history"),
  }),
  example: { intent: "Undo the rename", changeset_ids: [EXAMPLE_ID] },
  asText: receiptText,
  run: revert,
});
