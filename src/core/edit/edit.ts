import * as z from "zod";
import { regexProblem } from "./finders.ts";

export const projectEditSchema = z.strictObject({
  match: z.string().min(1).optional().describe("Exact text, unique unless narrowed"),
  regex: z.string().min(1).optional().describe("RE2, in place of match; replace may use $1"),
  replace: z.string().optional().describe("New text for match"),
  symbol: z.string().min(1).optional().describe("Name, parent.name or <file>; also narrows match"),
  line: z.int().min(1).optional().describe("Line where match starts"),
  whole_word: z.boolean().optional().describe("Not inside a longer word"),
  code_only: z.boolean().optional().describe("Not in comments or strings"),
  occurrence_index: z.int().min(1).optional().describe("Which copy, from 1"),
  expected_count: z.int().min(1).optional().describe("Edit all copies; must be this many"),
  replace_symbol: z.string().optional().describe("New text for symbol, as read shows it"),
  delete: z.boolean().optional().describe("Remove symbol's lines and comment"),
  insert_before: z.string().optional().describe("Whole lines, with their indent, to add above symbol or match"),
  insert_after: z.string().optional().describe("The same, below. With symbol <file>, appends"),
});
export type ProjectEdit = z.infer<typeof projectEditSchema>;

const OTHER_ACTIONS = ["replace_symbol", "delete", "insert_before", "insert_after"] as const;
const MATCH_SELECTORS = ["line", "whole_word", "code_only", "occurrence_index", "expected_count"] as const;

type EditAction = "replace" | (typeof OTHER_ACTIONS)[number];

/** Whether the edit finds its places by `match` or `regex`. */
export function hasPattern({ match, regex }: ProjectEdit): boolean {
  return match !== undefined || regex !== undefined;
}

/** An empty `replace` is a filled-in default unless it is the only thing to do to a match. */
function actionsOf(edit: ProjectEdit): EditAction[] {
  const others = OTHER_ACTIONS.filter((action) => edit[action]);
  const deletesMatch = edit.replace === "" && hasPattern(edit) && others.length === 0;
  return edit.replace || deletesMatch ? ["replace", ...others] : others;
}

/** Why the edit makes no sense in any file, and what to send instead. */
export function editProblem(edit: ProjectEdit): string | undefined {
  const [action, second] = actionsOf(edit);
  if (action === undefined)
    return "It has no action. Add replace, replace_symbol, delete, insert_before or insert_after.";
  if (second !== undefined) return `It has both ${action} and ${second}. Send one action per edit.`;
  if (hasPattern(edit)) {
    if (edit.match !== undefined && edit.regex !== undefined) return "It has both match and regex. Send one of them.";
    const badRegex = edit.regex === undefined ? undefined : regexProblem(edit);
    if (badRegex) return badRegex;
    if (action === "delete") return 'delete removes a symbol. To remove a match, send replace:"" instead.';
    if (action === "replace_symbol") return "replace_symbol takes no match. Drop match, or use replace.";
    if (edit.occurrence_index === undefined || edit.expected_count === undefined) return undefined;
    return "occurrence_index picks one copy and expected_count takes all. Send only one of them.";
  }
  if (action === "replace") return "replace needs match. To replace a whole symbol, use replace_symbol.";
  if (edit.symbol === undefined) {
    if (action === "delete" || action === "replace_symbol") return `${action} needs symbol.`;
    return `${action} needs symbol or match. symbol:"<file>" means the start or end of the file.`;
  }
  const selector = MATCH_SELECTORS.find((name) => edit[name]);
  return selector && `${selector} narrows a match. Add match, or drop it; name#2 picks a symbol's second namesake.`;
}

/** The same for an edit of a glob entry. */
export function globEditProblem(edit: ProjectEdit): string | undefined {
  const ofOneFile = (["symbol", "line", "occurrence_index", ...OTHER_ACTIONS] as const).find((name) => edit[name]);
  if (ofOneFile) return `${ofOneFile} needs an entry with path. With glob, send match or regex, and replace.`;
  const uncounted =
    "With glob, send expected_count: the total_matches that search gives for the same pattern and glob.";
  return editProblem(edit) ?? (edit.expected_count === undefined ? uncounted : undefined);
}
