import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { readFiles } from "../../service/read/read.ts";
import { viewFields } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { readText } from "../text/files.ts";

const entry = z.strictObject({
  path: z.string().describe("As search lists it"),
  symbol: z.string().optional().describe("Name or parent.name, as in outline"),
  start_line: z.int().min(1).optional().describe("From 1"),
  end_line: z.int().min(1).optional().describe("Inclusive"),
  rev: z.string().optional().describe("Read this old version"),
  offset: z.int().nonnegative().optional().describe("next_offset of a cut read"),
});

export default defineTool({
  name: "read",
  description: "Read whole files, symbols or line ranges, many at once. Each comes with the rev that commit needs.",
  effect: "reads",
  input: z.strictObject({
    ...viewFields,
    files: z.array(entry).min(1).describe("Up to 64; a path may repeat"),
    max_chars: z.int().min(1).default(LIMITS.readChars).describe("For each entry"),
  }),
  example: { files: [{ path: "api.py", symbol: "Client.send" }, { path: "README.md" }] },
  asText: readText,
  run: readFiles,
});
