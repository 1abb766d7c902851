import { type Changeset, describeChangeset, historyPageSchema, listChangesets } from "../history/changesets.ts";
import { checkoutProject, checkoutView } from "../sync/checkout.ts";
import type { ViewOptions } from "../sync/model.ts";
import { printable, printNote, printPatches, printResult } from "../terminal/output.ts";
import { viewCommand } from "./options.ts";
import { identifier, pastTime, wholeNumber } from "./values.ts";

interface LogOptions extends ViewOptions {
  limit: number;
  path?: string;
  since?: string;
  keyName?: string;
}

export const logCommand = viewCommand("log")
  .summary("list a project's changesets")
  .description("List a project's changesets, or a branch's own, newest first: who changed which files, and why.")
  .argument("[dir]", "a checkout, whose project is the default", ".")
  .option("--limit <count>", "how many to show", wholeNumber, 20)
  .option("--path <path>", "only those of this file, through its moves, or folder")
  .option("--since <time>", 'only those since this time, such as "2 hours ago" or 2026-01-31T09:00Z', pastTime)
  .option("--key-name <name>", "only those by this key")
  .action(async (dir: string, options: LogOptions) => {
    const project = await checkoutView(options, dir, "read");
    const filter = { path: options.path?.replace(/^\.\/|\/$/g, ""), since: options.since, key_name: options.keyName };
    const found: Changeset[] = [];
    for await (const changeset of listChangesets(project, filter)) {
      found.push(changeset);
      if (found.length > options.limit) break;
    }

    const changes = found.slice(0, options.limit);
    const has_more = found.length > changes.length;
    const lines = [
      ...(project.branch ? [`On ${project.title}:`, ""] : []),
      ...changes.flatMap(describeChangeset),
      ...(has_more ? ["There are older ones. Raise --limit."] : []),
    ];
    const result = { status: "ok", project: project.name, branch: project.branch, changes, has_more };
    printResult(options.json, result, found.length > 0 ? lines : [...lines, "No changesets."]);
  });

export const showCommand = viewCommand("show")
  .summary("print a changeset and its diff")
  .description("Print a changeset's author, intent and files, then its diff.")
  .argument("<changeset>", "its id, as `log` shows it", identifier)
  .action(async (changeset_id: string, options: ViewOptions) => {
    // A closed branch's changesets can still be shown.
    const project = options.branch
      ? (await checkoutProject(options, ".")).on(options.branch)
      : await checkoutView(options, ".", "read");
    const pages = await Array.fromAsync(project.pages(historyPageSchema, "history", { changeset_id }));
    const parts = pages.flatMap(({ changes }) => changes);
    // A long patch takes several pages, each of which lists its file.
    const files = new Map(parts.flatMap((part) => part.files).map((file) => [`${file.rev} ${file.path}`, file]));
    const changeset = { ...(parts[0] as Changeset), file_count: undefined, files: [...files.values()] };
    const diff = pages.map((page) => page.diff).join("");
    const diffs_withheld = pages.flatMap((page) => page.diffs_withheld);
    const result = { status: "ok", project: project.name, changeset, diff, diffs_withheld };
    printResult(options.json, result, describeChangeset(changeset));
    if (options.json) return;
    await printPatches(diff);
    for (const path of diffs_withheld) printNote(printable(`Left out ${path}: it lay outside this key's scope then.`));
  });
