import { MAX_FAILURES } from "../../../core/edit/edit-failure.ts";
import { destinationOf, type Entry } from "../../../core/edit/entry.ts";
import { caseTwin } from "../../../core/edit/text-warnings.ts";
import { pathClaimer, twinFinder } from "../../../core/tree/path-clashes.ts";
import { findDisplacer } from "../../../store/rivals.ts";
import type { Caller } from "../../caller.ts";
import { traceBridges } from "../../commit/bridges.ts";
import { newFile } from "../../commit/imports.ts";
import type { State, Target } from "../../commit/state.ts";
import { outliner } from "../../outlines.ts";
import type { Failure } from "../../replies.ts";
import { explainMissing } from "../missing-paths.ts";
import { creation, type FileChange } from "./file-change.ts";
import { type FilePlan, type PlannedFile, placementAfter, planEntry, refused, whollyApplied } from "./plan-entry.ts";
import { rejectionOf } from "./rejections.ts";
import { nameRivals, type Obstructed } from "./rivals.ts";
import { checkSyntax } from "./syntax-check.ts";

/** What the entries do to the loaded state, or why they cannot all be done. */
export async function planCommit(
  caller: Caller,
  project: string,
  { files, strict = false }: { files: Entry[]; strict?: boolean },
  state: State,
  changesetId: string,
): Promise<FileChange[] | Failure> {
  const targets = new Map(
    state.targets.flatMap((target) => (target ? [[target.placement.path, target] as const] : [])),
  );
  const targetOf = (entry: Entry): Target | undefined =>
    entry.rev === undefined ? undefined : targets.get(entry.path);
  const missing = files.filter((entry) => entry.rev !== undefined && !targetOf(entry)).map(({ path }) => path);
  const explain = await explainMissing(caller, project, missing.slice(0, MAX_FAILURES));
  const vacated = new Set(
    files.filter((entry) => entry.delete || destinationOf(entry)).map((entry) => targetOf(entry)?.id),
  );
  const claim = pathClaimer(
    state.occupants.filter((file) => !vacated.has(file.target_file_id)).map(({ path }) => path),
  );
  const planning = { changesetId, strict, outline: outliner(caller) };

  const planFile = async (entry: Entry): Promise<FilePlan> => {
    const [target, destination] = [targetOf(entry), destinationOf(entry)];
    if (entry.rev !== undefined && !target) return refused(explain(entry.path));
    const clash = destination === undefined ? undefined : claim(destination);
    if (clash) return refused({ path: destination ?? entry.path, code: clash.code, failure_detail: clash.detail });
    if (target && entry.rev !== undefined) {
      const plan = await planEntry(target, entry, entry.rev, planning);
      const hasRivals = !plan.ok && plan.failures.some(({ rivals }) => rivals);
      return hasRivals && (await traceBridges(caller.db, [target]))
        ? planEntry(target, entry, entry.rev, planning)
        : plan;
    }
    const { text, placement } = newFile(entry.path, entry.content ?? "");
    return { ok: true, change: creation({ text, placement: placementAfter(placement, entry) }) };
  };

  const planned: [Entry, PlannedFile][] = [];
  const failures: Obstructed[] = [];
  for (const entry of files) {
    const outcome = await planFile(entry);
    if (outcome.ok) planned.push([entry, outcome.change]);
    else if (entry.pin) failures.push(...(await Promise.all(outcome.failures.map(pinFailure(caller, project)))));
    else failures.push(...outcome.failures);
    if (failures.length >= MAX_FAILURES) break;
  }
  const changes = planned.map(([, change]) => change);
  if (failures.length === 0) failures.push(...whollyApplied(changes));
  warnOfTwins(planned, state.twins ?? []);
  // The parser's limit goes first to symbols, which an edit cannot do without, and last to new files, which only warn.
  for (const [entry, change] of planned.toSorted(([a], [b]) => Number(!a.rev) - Number(!b.rev))) {
    if (entry.allow_syntax_errors || failures.length >= MAX_FAILURES) continue;
    const checked = await checkSyntax(targetOf(entry), change.write, planning.outline);
    if (Array.isArray(checked)) change.warnings.push(...checked);
    else failures.push(checked);
  }
  return failures.length > 0 ? rejectionOf(await nameRivals(caller, failures.slice(0, MAX_FAILURES))) : changes;
}

function warnOfTwins(planned: [Entry, PlannedFile][], stored: string[]): void {
  const left = planned.flatMap(([entry]) => (entry.rev && (entry.delete || destinationOf(entry)) ? [entry.path] : []));
  const filled = planned.flatMap(([entry]) => destinationOf(entry) ?? []);
  const twinOf = twinFinder([...stored.filter((path) => !left.includes(path)), ...filled]);
  for (const [entry, { warnings }] of planned) {
    const destination = destinationOf(entry);
    const twin = destination === undefined ? undefined : twinOf(destination);
    if (twin !== undefined) warnings.push(caseTwin(twin));
  }
}

/** A pinned file that has moved or gone is a conflict, also if another has its path now. A mistyped path or rev is not. */
function pinFailure(caller: Caller, project: string): (failure: Obstructed) => Promise<Obstructed> {
  return async (failure) => {
    const isLost = failure.code === "path_not_found" || failure.code === "unknown_rev";
    const changeset_id = isLost ? await findDisplacer(caller.db, project, failure.path) : undefined;
    const failure_detail = "The pinned file has been moved or deleted since rev. Check that the commit still holds.";
    return changeset_id ? { ...failure, code: "conflict", failure_detail, changeset_id } : failure;
  };
}
