import * as z from "zod";
import { entrySchema } from "../../core/edit/entry.ts";
import { commit } from "../../service/commit/commit.ts";
import { changesetFields, position } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { receiptText } from "../text/changes.ts";

export default defineTool({
  name: "commit",
  description:
    "Edit, create, move and delete files in one step: all or none. Others' changes since your rev are merged " +
    "unless they touch your text. Edits that break syntax are refused. A rejection shows what to correct; " +
    "an acceptance gives new revs and diffs, so there is no need to read again.",
  effect: "changes",
  input: z.strictObject({
    ...changesetFields,
    files: z.array(entrySchema).min(1).describe("One entry for each file, up to 256"),
    expected_position: position.describe("Refuse unless still at this position"),
    strict: z.boolean().optional().describe("Refuse if a file changed since rev"),
  }),
  example: {
    intent: "Rename getUser",
    client_request_id: "k7f3q9x2",
    files: [
      {
        path: "api.py",
        rev: "3-9f86d081",
        edits: [{ match: "getUser", replace: "loadUser", whole_word: true, expected_count: 4 }],
      },
      { path: "NEWS.md", content: "# News\n" },
    ],
  },
  asText: receiptText,
  run: commit,
});
