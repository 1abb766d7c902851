import * as z from "zod";
import { type Changeset, historyPageSchema, listChangesets } from "../history/changesets.ts";
import { type Undoing, undo } from "../history/revert.ts";
import type { RemoteProject } from "../remote/project.ts";
import type { Failure } from "../remote/request.ts";
import { checkoutView } from "../sync/checkout.ts";
import type { ViewOptions } from "../sync/model.ts";
import { Refusal } from "../terminal/errors.ts";
import { counted, EXIT, labelled, printResult } from "../terminal/output.ts";
import { inFlags, viewCommand } from "./options.ts";
import { identifier, pastTime } from "./values.ts";

const named = z.object({ changeset_id: z.string(), key_name: z.string(), intent: z.string().nullable() });

interface RevertOptions extends ViewOptions {
  keyName?: string;
  since?: string;
  message?: string;
  dryRun?: boolean;
  allow?: string[];
}

export const revertCommand = viewCommand("revert")
  .summary("undo changesets")
  .description("Undo the changesets named, or all of one key's since a time, and keep all other work.")
  .argument("[changesets...]", "ids, as `log` shows them", (id, ids: string[] = []) => [...ids, identifier(id)])
  .option("--key-name <name>", "with --since, in place of ids: all by this key")
  .option("--since <time>", 'such as "2 hours ago" or 2026-01-31T09:00Z', pastTime)
  .option("-m, --message <intent>", "the intent that history shows")
  .option("-n, --dry-run", "say what would change, and change nothing")
  .option("--allow <code...>", "let these refusals through, such as stale_name")
  .action(async (given: string[], options: RevertOptions) => {
    const { keyName, since, allow, dryRun = false } = options;
    const byIds = given.length > 0 && keyName === undefined && since === undefined;
    const byKey = given.length === 0 && keyName !== undefined && since !== undefined;
    if (!byIds && !byKey) {
      throw new Refusal({ code: "invalid_argument", failure_detail: "Give either ids, or --key-name with --since." });
    }
    const project = await checkoutView(options, ".", "write");
    const changesets = byIds ? await findEach(project, given) : await findWork(project, options);
    const ids = changesets.map(({ changeset_id }) => changeset_id);
    const intent = options.message ?? `Revert ${counted(ids.length, "changeset")}${keyName ? ` by ${keyName}` : ""}`;
    // Many changesets take several reverts, so all are tried before the first is made.
    const trial = await undo(project, ids, { intent, allow }, true);
    const isReal = !dryRun && !trial.failure;
    const { failure, ...undoing } = isReal ? await undo(project, ids, { intent, allow }, false) : trial;
    // After a failed trial, not even the reverts that passed it are made.
    if (trial.failure) undoing.reverts = [];
    const isBlocked = failure?.code === "conflict";
    if (failure && !isBlocked && undoing.reverts.length === 0)
      throw new Refusal({ ...failure, failure_detail: causeOf(failure) });

    const blockers = named.array().default([]).parse(failure?.blockers);
    const stop = failure && {
      status: isBlocked ? "conflicts" : "failed",
      code: failure.code,
      failure_detail: causeOf(failure),
      blockers,
    };
    const view = { project: project.name, branch: project.branch };
    printResult(options.json, { status: "ok", ...view, dry_run: dryRun, ...undoing, ...stop }, [
      ...describe(changesets, undoing, isReal),
      ...blockers.map((blocker) => line("blocks", blocker)),
      conclusion(project, { ...undoing, failure }, isReal),
    ]);
    if (failure) process.exitCode = isBlocked ? EXIT.needsAttention : EXIT.failed;
  });

/** Newest first. */
async function findEach(project: RemoteProject, ids: string[]): Promise<Changeset[]> {
  const found: Changeset[] = [];
  for (const changeset_id of new Set(ids.map((id) => id.toLowerCase()))) {
    found.push(...(await project.ask(historyPageSchema, "history", { changeset_id })).changes);
  }
  return found.sort((a, b) => b.position - a.position);
}

/** An update is main's work, and what was erased is gone already. */
async function findWork(project: RemoteProject, { keyName, since }: RevertOptions): Promise<Changeset[]> {
  const all = await Array.fromAsync(listChangesets(project, { key_name: keyName, since }));
  return all.filter(({ update, erased }) => !update && !erased);
}

function line(label: string, { changeset_id, key_name, intent }: z.infer<typeof named>): string {
  return labelled(label, `${changeset_id}  ${key_name}  ${intent?.split("\n", 1)[0] ?? ""}`);
}

function describe(changesets: Changeset[], { reverts, already_reverted, untried }: Undoing, isReal: boolean): string[] {
  const labels = new Map([
    ...reverts.flatMap((revert) => revert.reverts.map((id) => [id, isReal ? "reverted" : "revert"] as const)),
    ...already_reverted.map((id) => [id, "already"] as const),
    ...untried.map((id) => [id, "untried"] as const),
  ]);
  const paths = new Set(reverts.flatMap(({ files }) => files.map(({ path }) => path)));
  return [
    ...changesets.map((changeset) => line(labels.get(changeset.changeset_id) ?? "left", changeset)),
    ...[...paths].map((path) => labelled("file", path)),
  ];
}

function causeOf({ code, failure_detail }: Failure): string {
  return code === "conflict"
    ? "Later work is in the way. Name its changesets too, to revert them together."
    : inFlags(failure_detail);
}

function conclusion({ title }: RemoteProject, { reverts, untried, failure }: Undoing, isReal: boolean): string {
  const count = reverts.reduce((sum, revert) => sum + revert.reverts.length, untried.length);
  const total = `${counted(count, "changeset")} in ${title}`;
  if (failure && count > 0 && isReal) return `Reverted ${total}, then stopped. ${causeOf(failure)}`;
  if (failure) return `Nothing was changed. ${causeOf(failure)}`;
  if (count === 0) return `Nothing to revert in ${title}.`;
  if (isReal) return `Reverted ${total}, as ${reverts.map(({ changeset_id }) => changeset_id).join(", ")}.`;
  if (untried.length === 0) return `Would revert ${total}.`;
  return `Would revert ${total}. The untried ones can be tried only once the newer are reverted.`;
}
