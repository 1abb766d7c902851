import * as z from "zod";
import { compileGlob, GLOB_ADVICE } from "../search/glob.ts";
import { pathProblem } from "../tree/paths.ts";
import { placementSchema } from "../tree/target.ts";
import { editProblem, globEditProblem, type ProjectEdit, projectEditSchema } from "./edit.ts";

const sentEntry = z.strictObject({
  path: z
    .string()
    .optional()
    .transform((path) => path ?? "")
    .describe("Relative, with /"),
  glob: z
    .string()
    .max(1024)
    .optional()
    .describe("In place of path and rev: edits all these files; expected_count is the total"),
  rev: z.string().optional().describe("As any reply gave it for this path; omit only to create"),
  edits: z.array(projectEditSchema).optional().describe("One action each; all see the text at rev"),
  content: z.string().optional().describe("Whole text, to create or replace"),
  move_to: z.string().optional().describe("New path; may go with edits or content"),
  delete: z.boolean().optional().describe("Delete the file"),
  executable: z.boolean().optional().describe("chmod +x"),
  clear_executable: z.boolean().optional().describe("chmod -x"),
  line_endings: placementSchema.shape.line_endings.optional().describe("For export; send LF text"),
  pin: z.boolean().optional().describe("Refuse if this file changed since rev"),
  allow_syntax_errors: z.boolean().optional().describe("Skip the check if the parser is wrong"),
});

/** One file of a commit. Blank values are filled-in defaults, but for an empty `content` if nothing else acts. */
export const entrySchema = sentEntry.transform((sent): Entry => {
  const { content, executable, ...entry } = sent;
  // "none" is the first value of its enum, which is what a host fills in.
  if (entry.line_endings === "none") entry.line_endings = undefined;
  const setsAttribute = entry.rev !== undefined && (executable || entry.clear_executable || entry.line_endings);
  const acts = Boolean(entry.edits || entry.move_to || entry.delete || entry.pin || setsAttribute);
  return {
    ...entry,
    ...((content || (content === "" && !acts)) && { content }),
    ...(executable && { executable }),
  };
});
export type Entry = z.infer<typeof sentEntry>;

/** The path that the entry newly fills, if any. */
export function destinationOf({ path, rev, move_to }: Entry): string | undefined {
  if (rev === undefined) return path;
  return move_to === path ? undefined : move_to;
}

function changesFile(entry: Entry): boolean {
  const { edits, content, move_to, executable, clear_executable, line_endings } = entry;
  return (
    content !== undefined || Boolean(edits || move_to || entry.delete || executable || clear_executable || line_endings)
  );
}

/** Whether the entry only names a file that the commit relies on. */
export function onlyPins(entry: Entry): boolean {
  return entry.pin === true && !changesFile(entry);
}

/** Why the entry makes no sense in any project, after the name of the field at fault. */
export function entryProblem(entry: Entry): string | undefined {
  const { path, rev, edits, content, move_to } = entry;
  if (entry.glob !== undefined) return globProblem(entry, entry.glob);
  const badPath = pathProblem(path);
  if (badPath) return `path: ${badPath}`;
  const badMove = move_to === undefined ? undefined : pathProblem(move_to);
  if (badMove) return `move_to: ${badMove}`;
  if (edits && content !== undefined) return "content: Send edits or content, not both.";
  if (entry.executable && entry.clear_executable) return "clear_executable: Send it or executable, not both.";

  const changesText = edits !== undefined || content !== undefined;
  if (entry.delete && (changesText || move_to)) return "delete: It goes alone. Drop edits, content and move_to.";
  if (rev === undefined && (content === undefined || move_to || entry.pin)) {
    return "rev: Send the rev that search or read gave for this file. To create a file, send only path and content.";
  }
  if (!changesFile(entry) && !entry.pin) {
    return "edits: This entry does nothing. Add edits, content, move_to or delete.";
  }
  return editsProblem(edits ?? [], editProblem);
}

function globProblem({ path, rev, edits, pin, ...entry }: Entry, glob: string): string | undefined {
  if (path !== "" || rev !== undefined) return "glob: It stands in place of path and rev. Drop those, or it.";
  if (compileGlob(glob) === undefined) return `glob: ${GLOB_ADVICE}`;
  if (edits === undefined || pin || changesFile({ ...entry, path })) {
    return "glob: It takes edits and nothing else. For other changes, send an entry for each path.";
  }
  return editsProblem(edits, globEditProblem);
}

function editsProblem(edits: ProjectEdit[], problemOf: (edit: ProjectEdit) => string | undefined): string | undefined {
  for (const [index, edit] of edits.entries()) {
    const problem = problemOf(edit);
    if (problem) return `edits[${index}]: ${problem}`;
  }
  return undefined;
}

/** A path that is the source of two entries, or the destination of two. */
export function duplicatePath(entries: Entry[]): string | undefined {
  const sources = entries.flatMap(({ path, rev }) => (rev === undefined ? [] : [path]));
  const destinations = entries.flatMap((entry) => (entry.delete ? [] : [destinationOf(entry) ?? entry.path]));
  const repeated = (path: string, index: number, all: string[]): boolean => all.indexOf(path) !== index;
  return sources.find(repeated) ?? destinations.find(repeated);
}

/** Each copy that `expected_count` takes is one edit. */
export function editCount(entries: Entry[]): number {
  return entries.flatMap(({ edits = [] }) => edits).reduce((sum, edit) => sum + (edit.expected_count ?? 1), 0);
}
