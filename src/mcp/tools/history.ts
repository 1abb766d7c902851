import * as z from "zod";
import { history, historyCursor } from "../../service/history/history.ts";
import { storableText } from "../../service/names.ts";
import { branch, NEXT_CURSOR, position, project } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { historyText } from "../text/changes.ts";

/** Later times are spelt in a way that Postgres does not read. */
const YEAR_10000 = Date.UTC(10_000);

const time = z
  .string()
  .refine(
    (text) => /^[1-9]\d{3}-\d\d-\d\d/.test(text) && Date.parse(text) < YEAR_10000,
    "not a time like 2026-01-31T09:00:00Z",
  )
  .transform((text) => new Date(text).toISOString());

export default defineTool({
  name: "history",
  description:
    "List changesets, newest first. changeset_id gives that one's diff; path with since_rev gives what changed since.",
  effect: "reads",
  input: z.strictObject({
    project,
    branch,
    path: storableText.optional().describe("A file, even moved or deleted, or a folder"),
    since_rev: z.string().optional().describe("A rev of path"),
    changeset_id: z.string().optional().describe("Show its diff"),
    key_name: storableText.optional().describe("Only by this API key"),
    since: time.optional().describe("ISO 8601 time"),
    since_position: position.describe("Only later changesets"),
    net_diff: z.boolean().optional().describe("Add one patch of all that changed"),
    cursor: historyCursor.optional().describe(NEXT_CURSOR),
  }),
  example: { path: "api.py", since_rev: "3-9f86d081" },
  asText: historyText,
  run: history,
});
