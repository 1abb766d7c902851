import { z } from "zod";
import { storableText } from "../../service/names.ts";
import { search, searchCursor } from "../../service/project/search.ts";
import { capped, NEXT_CURSOR, viewFields } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { searchText } from "../text/files.ts";

export default defineTool({
  name: "search",
  description:
    "Find text in the project's files or, with no text or regex, list them. Each file comes with the rev that commit needs; for exact text, match_count is its expected_count. More may follow until next_cursor is null.",
  effect: "reads",
  input: z.strictObject({
    ...viewFields,
    glob: storableText.max(1024).optional().describe("Such as *.py, src/**/*.{ts,tsx}, a folder, or !test"),
    text: storableText.optional().describe("Exact text; may span lines"),
    regex: storableText.optional().describe("RE2, line by line"),
    whole_word: z.boolean().optional().describe("Not inside a longer word"),
    ignore_case: z.boolean().optional().describe("For text or regex"),
    context_lines: capped("Around each match", 0, 10, 0),
    cursor: searchCursor.optional().describe(NEXT_CURSOR),
  }),
  example: { text: "getUser", whole_word: true },
  asText: searchText,
  run: search,
});
