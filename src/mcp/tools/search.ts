import * as z from "zod";
import { storableText } from "../../service/names.ts";
import { search, searchCursor } from "../../service/search/search.ts";
import { capped, NEXT_CURSOR, viewFields } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { searchText } from "../text/files.ts";

export default defineTool({
  name: "search",
  description:
    "Find text, a regex or a symbol in the project's files or, with none, list them. Each file comes with the rev that commit needs; match_count and total_matches are its expected_count. More may follow until next_cursor is null.",
  effect: "reads",
  input: z.strictObject({
    ...viewFields,
    glob: storableText.max(1024).optional().describe("Such as *.py, src/**/*.{ts,tsx}, a folder, or !test"),
    text: storableText.optional().describe("Exact text; may span lines"),
    regex: storableText.optional().describe("RE2, line by line"),
    symbol: storableText.max(256).optional().describe("A name's definitions, imports and uses; by syntax, not types"),
    whole_word: z.boolean().optional().describe("Not inside a longer word"),
    ignore_case: z.boolean().optional().describe("For text or regex"),
    code_only: z.boolean().optional().describe("Not in comments or strings"),
    files_only: z.boolean().optional().describe("Only paths and counts"),
    context_lines: capped("Around each match", 0, 10, 0),
    cursor: searchCursor.optional().describe(NEXT_CURSOR),
  }),
  example: { text: "getUser", whole_word: true },
  asText: searchText,
  run: search,
});
