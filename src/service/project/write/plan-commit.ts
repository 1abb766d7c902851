import { MAX_FAILURES } from "../../../core/edit/edit-failure.ts";
import { destinationOf, type Entry } from "../../../core/edit/entry.ts";
import { pathClaimer } from "../../../core/tree/path-clashes.ts";
import type { Caller } from "../../caller.ts";
import { newFile } from "../../commit/imports.ts";
import type { State, Target } from "../../commit/state.ts";
import { outliner } from "../../outlines.ts";
import type { Failure } from "../../replies.ts";
import type { EntryFailure } from "../entry-failure.ts";
import { explainMissing } from "../missing-paths.ts";
import { creation, type FileChange } from "./file-change.ts";
import { placementAfter, planEntry } from "./plan-entry.ts";
import { rejectionOf } from "./rejections.ts";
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

  const planFile = async (entry: Entry): Promise<FileChange | EntryFailure[]> => {
    const [target, destination] = [targetOf(entry), destinationOf(entry)];
    if (entry.rev !== undefined && !target) return [explain(entry.path)];
    const clash = destination === undefined ? undefined : claim(destination);
    if (clash) return [{ path: destination ?? entry.path, code: clash.code, failure_detail: clash.detail }];
    if (target && entry.rev !== undefined) return planEntry(target, entry, entry.rev, planning);
    const { text, placement } = newFile(entry.path, entry.content ?? "");
    return creation({ text, placement: placementAfter(placement, entry) });
  };

  const planned: [Entry, FileChange][] = [];
  const failures: EntryFailure[] = [];
  for (const entry of files) {
    const outcome = await planFile(entry);
    if (!Array.isArray(outcome)) planned.push([entry, outcome]);
    else if (failures.push(...outcome) >= MAX_FAILURES) break;
  }
  // The parser's limit goes first to symbols, which an edit cannot do without, and last to new files, which only warn.
  for (const [entry, change] of planned.toSorted(([a], [b]) => Number(!a.rev) - Number(!b.rev))) {
    if (entry.allow_syntax_errors || failures.length >= MAX_FAILURES) continue;
    const checked = await checkSyntax(targetOf(entry), change.write, planning.outline);
    if (Array.isArray(checked)) change.warnings.push(...checked);
    else failures.push(checked);
  }
  const [first, ...rest] = failures;
  return first ? rejectionOf([first, ...rest]) : planned.map(([, change]) => change);
}
