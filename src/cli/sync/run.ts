import { withFolderLock } from "../folder/own-folder.ts";
import { Refusal } from "../terminal/errors.ts";
import { counted, EXIT, printNote, printResult } from "../terminal/output.ts";
import { checkoutRoot, checkoutView } from "./checkout.ts";
import { guard } from "./guards.ts";
import { type FilePlan, type Notice, otherSide, type Side, type SyncOptions, winnerOf } from "./model.ts";
import { actionOf, type Plan, planSync } from "./plan.ts";
import { type Session, withSession } from "./session.ts";

interface Change {
  action: ReturnType<typeof actionOf>;
  path: string;
  from?: string;
  merged?: true;
}

interface Report {
  status: "ok" | "conflicts";
  project: string;
  branch?: string;
  dry_run: boolean;
  changes: Change[];
  conflicts: Notice[];
  skipped: Notice[];
  /** Why the real run would stop. */
  would_stop?: string;
  /** These three are a push's. */
  commits?: number;
  mixed_line_endings?: string[];
  ignored?: string[];
}

/** Carries out a plan, and gives any conflicts that showed only then. A push calls `landed` once for each commit. */
type Transfer = (session: Session, plan: Plan, landed: (files: FilePlan[]) => void) => Promise<Notice[]>;

/** A whole push or pull, from its options to its report. */
export async function runSync(
  dir: string | undefined,
  options: SyncOptions,
  sender: Side,
  transfer: Transfer,
): Promise<void> {
  const root = checkoutRoot(dir, sender === "remote");
  const project = await checkoutView(options, root, sender === "local" ? "push" : "read");
  const dryRun = options.dryRun === true;
  const done: FilePlan[] = [];
  let commits = 0;
  const landed = (files: FilePlan[]): void => {
    for (const file of files) done.push(file);
    commits++;
  };

  const exchange = async (session: Session): Promise<Report> => {
    const plan = await planSync(session);
    const verdict = await guard(session, plan, options);
    if (!verdict.ok && !dryRun) throw new Refusal(verdict);
    const late = dryRun ? [] : await saving(session, () => transfer(session, plan, landed));
    const files = dryRun ? plan.changes : done;
    const conflicts = [...plan.conflicts, ...late];
    const mixed = files.flatMap(({ local, result }) => (local?.mixed && result ? [local.path] : []));
    return {
      status: conflicts.length > 0 ? "conflicts" : "ok",
      project: project.name,
      branch: project.branch,
      dry_run: dryRun,
      changes: files.map((file) => changeOf(file, otherSide(sender))),
      conflicts,
      skipped: plan.skipped,
      ...(!verdict.ok && { would_stop: verdict.failure_detail }),
      ...(sender === "local" && { commits, mixed_line_endings: mixed, ignored: session.scan.excluded }),
    };
  };
  const run = (): Promise<Report> =>
    withSession({ root, project, sender, winner: winnerOf(options), dryRun }, exchange);
  const report = await (dryRun ? run() : withFolderLock(root, run));
  printResult(options.json, report, describe(report, sender, project.title));
  if (report.would_stop && !options.json) printNote(`Without --dry-run, it would stop: ${report.would_stop}`);
  if (report.conflicts.length > 0) process.exitCode = EXIT.needsAttention;
}

async function saving<Result>({ state }: Session, work: () => Promise<Result>): Promise<Result> {
  const result = await work().finally(() => state.save());
  // After a failure the journal stays, since the last write may have gone through.
  state.clearJournal();
  return result;
}

function changeOf(file: FilePlan, receiver: Side): Change {
  const action = actionOf(file, receiver);
  return {
    action,
    path: (file.result ?? file[receiver])?.path ?? "",
    ...(action === "moved" && { from: file[receiver]?.path }),
    ...(file.merges && { merged: true }),
  };
}

/** More new files than this are a first import, whose list would bury what needs reading. */
const CREATIONS_LISTED = 50;

function describe(report: Report, sender: Side, title: string): string[] {
  const { changes, conflicts, skipped, commits = 0, mixed_line_endings = [], ignored = [], dry_run } = report;
  const others = changes.filter(({ action }) => action !== "created");
  const created = changes.length - others.length;
  const listed = dry_run || created <= CREATIONS_LISTED ? changes : others;
  const line = (label: string, text: string): string => `${label.padEnd(9)}${text}`;
  const [verb, past, towards] = sender === "local" ? ["push", "Pushed", "to"] : ["pull", "Pulled", "from"];
  const project = `${towards} ${title}`;
  const total = `${dry_run ? `Would ${verb}` : past} ${counted(changes.length, "file")} ${project}`;
  return [
    ...listed.map(({ action, path, from, merged }) =>
      line(merged && !from ? "merged" : action, from ? `${from} -> ${path}` : path),
    ),
    ...(listed === changes ? [] : [line("created", counted(created, "file"))]),
    ...mixed_line_endings.map((path) =>
      line("mixed", `${path}: mixed line endings; a fresh pull writes the commonest`),
    ),
    ...skipped.map(({ path, reason }) => line("skipped", `${path}: ${reason}`)),
    ...(ignored.length > 0 ? [line("ignored", `${counted(ignored.length, "path")} (--json lists them)`)] : []),
    ...conflicts.map(({ path, reason }) => line("conflict", `${path}: ${reason}`)),
    changes.length === 0
      ? `Nothing to ${verb} ${project}.`
      : `${total}${commits > 1 ? `, in ${commits} commits` : ""}.`,
    ...(conflicts.length === 0
      ? []
      : [`${counted(conflicts.length, "conflict")} left untouched. --ours favours the folder, --theirs the service.`]),
  ];
}
