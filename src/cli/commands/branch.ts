import { randomUUID } from "node:crypto";
import { Command } from "commander";
import * as z from "zod";
import { forgetReview, noteReview, reviewedPosition } from "../history/reviewed.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import type { RemoteProject } from "../remote/project.ts";
import { parseReply } from "../remote/request.ts";
import { checkoutProject } from "../sync/checkout.ts";
import { Refusal } from "../terminal/errors.ts";
import { counted, EXIT, printable, printNote, printPatches, printResult, table } from "../terminal/output.ts";
import { branchOutputCommand } from "./branch-output.ts";
import { describeReview, reviewCommands, reviewFields } from "./branch-review.ts";
import { inFlags, projectCommand } from "./options.ts";
import { wholeNumber } from "./values.ts";

const COLUMNS = "branch state place key_name position behind files_changed updated_at".split(" ");
const UPDATE = "Run `patchdiff branch update`, and settle the conflicts on the branch.";
const SETTLE = "Remove the markers of a text conflict on the branch. For another, mend the file or merge with --keep.";

const conflicts = z
  .object({ path: z.string(), line: z.int().nullable(), kind: z.string(), name: z.string().optional() })
  .array()
  .default([]);
const warnings = z
  .looseObject({ code: z.string(), path: z.string(), line: z.int().nullish(), detail: z.string().default("") })
  .array()
  .default([]);
const paged = z.looseObject({ next_cursor: z.string().nullable() });
const listPage = paged.extend({ branches: z.looseObject({ state: z.string() }).array() });
const diffPage = paged.extend({
  state: z.string(),
  key_name: z.string(),
  position: z.int(),
  behind: z.int(),
  files_changed: z.int(),
  message: z.string().nullish(),
  ...reviewFields,
  checks: z.looseObject({ name: z.string(), state: z.string(), position: z.int().nullable() }).array().default([]),
  conflicts,
  warnings,
  warnings_omitted: z.int().optional(),
  note: z.string().optional(),
  diff: z.string(),
});
type DiffPage = z.infer<typeof diffPage>;
const outcomeSchema = z.looseObject({
  state: z.string().optional(),
  position: z.int().optional(),
  changeset_id: z.string().optional(),
  conflicts,
  warnings,
  note: z.string().optional(),
});
type Outcome = z.infer<typeof outcomeSchema>;

interface ActionOptions extends ProjectOptions {
  message?: string;
  keep?: string[];
  allow?: string[];
  expectedPosition?: number;
}

const list = projectCommand("list")
  .description("list the open branches, proposals first")
  .action(async (options: ProjectOptions) => {
    const project = await checkoutProject(options, ".");
    const pages = await Array.fromAsync(project.pages(listPage, "branch", { action: "list", branch: undefined }));
    const branches = pages
      .flatMap((page) => page.branches)
      .sort((a, b) => Number(b.state === "proposed") - Number(a.state === "proposed"));
    const lines = branches.length > 0 ? table(branches, COLUMNS) : ["No branch is open."];
    printResult(options.json, { status: "ok", project: project.name, branches }, lines);
  });

const diff = projectCommand("diff")
  .description(
    "print a branch's net diff; its state, message, review, checks, conflicts and warnings go to standard error",
  )
  .argument("<branch>")
  .action(async (name: string, options: ProjectOptions) => {
    const project = (await checkoutProject(options, ".")).on(name);
    const pages = await Array.fromAsync(project.pages(diffPage, "branch", { action: "diff" }));
    const first = pages[0] as DiffPage;
    remember(project, first.state, first.position);
    const patch = pages.map((page) => page.diff).join("");
    printResult(options.json, { ...first, project: project.name, diff: patch, next_cursor: undefined }, []);
    if (first.conflicts.length > 0) process.exitCode = EXIT.needsAttention;
    if (options.json) return;
    printNote(describeBranch(name, first).map(printable).join("\n"));
    await printPatches(patch);
  });

function describeBranch(name: string, branch: DiffPage): string[] {
  const { state, key_name, position, behind, files_changed, message } = branch;
  return [
    `${name}: ${state}, by ${key_name}, at position ${position}. ${counted(files_changed, "file")}, ${behind} behind main.`,
    ...(message?.split("\n") ?? []).map((line) => `    ${line}`),
    ...describeReview(branch),
    ...branch.checks.map((run) => `Check ${run.name}: ${run.state} at position ${run.position ?? position}`),
    ...branch.conflicts.map(describeConflict),
    ...branch.warnings.map(describeWarning),
    ...(branch.warnings_omitted ? [`and ${counted(branch.warnings_omitted, "more warning")}`] : []),
    ...(branch.note ? [inCommands(branch.note, name)] : []),
  ];
}

/** A branch that has closed is not the one that its name will next open. */
function remember(branch: RemoteProject, state: string | undefined, position: number | undefined): void {
  if (state === "merged" || state === "discarded") forgetReview(branch);
  else if (position !== undefined) noteReview(branch, position);
}

/** `conclude` says what came of an action that went through. */
function actionCommand(action: string, conclude: (name: string, outcome: Outcome) => string): Command {
  return projectCommand(action)
    .argument("<branch>")
    .option("--expected-position <position>", "act only if the branch is still there, as `diff` showed", wholeNumber)
    .action(async (name: string, options: ActionOptions) => {
      const project = (await checkoutProject(options, ".")).on(name);
      const { message, keep, allow } = options;
      const reviewed = reviewedPosition(project);
      const expected_position = options.expectedPosition ?? (action === "merge" ? reviewed : undefined);
      const input = { action, message, keep, allow, expected_position, client_request_id: randomUUID() };
      const result = await project.call("branch", input);
      const reply = result.ok
        ? parseReply(outcomeSchema, result.json)
        : outcomeSchema.parse({ ...result, ok: undefined });
      if (!result.ok && reply.conflicts.length === 0) {
        const moved = `The branch is at position ${reply.position}, not ${expected_position} as reviewed. Nothing was done. See it again with \`patchdiff branch diff ${name}\`.`;
        throw new Refusal({
          ...result,
          failure_detail: result.code === "conflict" ? moved : inCommands(inFlags(result.failure_detail), name),
        });
      }
      // The reviewer's own update adds none of the author's work.
      const followsReview = action === "update" && reply.changeset_id && reply.position === (reviewed ?? NaN) + 1;
      if (result.ok) remember(project, reply.state, followsReview ? reply.position : undefined);
      printResult(options.json, { ...reply, project: project.name }, [
        ...reply.conflicts.map(describeConflict),
        ...reply.warnings.map(describeWarning),
        result.ok ? conclude(name, reply) : adviceOn(result.code),
      ]);
      if (reply.conflicts.length > 0) process.exitCode = EXIT.needsAttention;
    });
}

/** The service speaks to agents, of the tool's actions. */
function inCommands(advice: string, name: string): string {
  return advice.replace(/the action (\w+)/gi, (words, action: string) => {
    if (action === "list") return "`patchdiff branch list`";
    return ["diff", "update", "merge", "wait"].includes(action) ? `\`patchdiff branch ${action} ${name}\`` : words;
  });
}

function adviceOn(refusalCode: string): string {
  return `Nothing was merged. ${refusalCode === "unresolved_conflict" ? SETTLE : UPDATE}`;
}

function describeConflict({ path, line, kind, name }: Outcome["conflicts"][number]): string {
  return `conflict  ${path}${line ? `:${line}` : ""} (${kind}${name ? ` ${name}` : ""})`;
}

function describeWarning({ path, line, code, detail }: Outcome["warnings"][number]): string {
  return `warning   ${path}${line ? `:${line}` : ""}: ${detail} (${code})`;
}

const update = actionCommand("update", (name, { changeset_id, position, conflicts }) => {
  const done = changeset_id ? `Updated ${name} from main. It is at position ${position}.` : `${name} is up to date.`;
  return conflicts.length > 0 ? `${done} ${SETTLE}` : done;
}).description("bring main's newer work onto a branch");

const merge = actionCommand("merge", (name, { state, changeset_id, note }) =>
  state === "merged"
    ? `Merged ${name} into main as ${changeset_id}.`
    : `${name} is ${state}. ${inCommands(note ?? "", name)}`,
)
  .description(
    "land a branch on main as one changeset, at the position that `diff` last showed you; with a branches-only key, propose it",
  )
  .option("-m, --message <intent>", "what main's history shows (default: the proposal's, else the branch's intents)")
  .option("--keep <path...>", "take the branch's side of a conflict that has no markers")
  .option("--allow <code...>", "let these refusals through, such as not_proposed");

const decline = actionCommand("decline", (name) => `Declined ${name}. It stays open.`)
  .description("send a proposal back to its author")
  .requiredOption("-m, --message <review>", "what its author should change");

const discard = actionCommand("discard", (name) => `Discarded ${name}. Its history stays.`).description(
  "close a branch unmerged",
);

export const branchCommand = new Command("branch").description("list, review and merge branches");
for (const command of [list, diff, update, merge, decline, discard, ...reviewCommands, branchOutputCommand])
  branchCommand.addCommand(command);
