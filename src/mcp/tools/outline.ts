import * as z from "zod";
import { outlineCursor, outlineFiles } from "../../service/read/outline.ts";
import { NEXT_CURSOR, viewFields } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { outlineText } from "../text/files.ts";

export default defineTool({
  name: "outline",
  description:
    "List the functions, classes, config keys or headings of files. Pass a symbol's selector, or else its name, to read or commit.",
  effect: "reads",
  input: z.strictObject({
    ...viewFields,
    paths: z.array(z.string()).min(1).describe("Up to 64 files"),
    query: z.string().optional().describe("Only names containing this"),
    depth: z.int().nonnegative().optional().describe("1: top level only"),
    cursor: outlineCursor.optional().describe(NEXT_CURSOR),
  }),
  example: { paths: ["api.py"] },
  asText: outlineText,
  run: outlineFiles,
});
