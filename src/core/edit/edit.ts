import { z } from "zod";

export const projectEditSchema = z.strictObject({
  match: z.string().min(1).optional().describe("Exact text, unique unless narrowed"),
  replace: z.string().optional().describe("New text for match"),
  symbol: z.string().min(1).optional().describe("Name, parent.name or <file>; also narrows match"),
  line: z.int().min(1).optional().describe("Line where match starts"),
  whole_word: z.boolean().optional().describe("Not inside a longer word"),
  occurrence_index: z.int().min(1).optional().describe("Which copy, from 1"),
  expected_count: z.int().min(1).optional().describe("Edit all copies; must be this many"),
  replace_symbol: z.string().optional().describe("New text for symbol, as read shows it"),
  delete: z.boolean().optional().describe("Remove symbol's lines and comment"),
  insert_before: z.string().optional().describe("Whole lines, with their indent, to add above symbol or match"),
  insert_after: z.string().optional().describe("The same, below. With symbol <file>, appends"),
});
export type ProjectEdit = z.infer<typeof projectEditSchema>;

const OTHER_ACTIONS = ["replace_symbol", "delete", "insert_before", "insert_after"] as const;
const MATCH_SELECTORS = ["line", "whole_word", "occurrence_index", "expected_count"] as const;

type EditAction = "replace" | (typeof OTHER_ACTIONS)[number];

/** An empty `replace` is a filled-in default unless it is the only thing to do to a match. */
function actionsOf(edit: ProjectEdit): EditAction[] {
  const others = OTHER_ACTIONS.filter((action) => edit[action]);
  const deletesMatch = edit.replace === "" && edit.match !== undefined && others.length === 0;
  return edit.replace || deletesMatch ? ["replace", ...others] : others;
}

/** Why the edit makes no sense in any file, and what to send instead. */
export function editProblem(edit: ProjectEdit): string | undefined {
  const [action, second] = actionsOf(edit);
  if (action === undefined)
    return "It has no action. Add replace, replace_symbol, delete, insert_before or insert_after.";
  if (second !== undefined) return `It has both ${action} and ${second}. Send one action per edit.`;
  if (edit.match !== undefined) {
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
