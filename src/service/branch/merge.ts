import { formatRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import { headOf } from "../../core/text/offsets.ts";
import { mergePlacement, twinPlacement } from "../../core/tree/merge-placement.ts";
import { pathClaimer } from "../../core/tree/path-clashes.ts";
import type { Placement } from "../../core/tree/target.ts";
import { samePlacement } from "../../core/tree/target.ts";
import { type Branch, type BranchFile, type CopyLink, listIntents, loadBranchFiles } from "../../store/branches.ts";
import type { Occupant } from "../../store/load.ts";
import type { Caller } from "../caller.ts";
import { load, type State, type Target } from "../commit/state.ts";
import { outliner } from "../outlines.ts";
import type { Verdict } from "../project/write/attempt.ts";
import { checkFiles, type FileToCheck } from "../project/write/check-files.ts";
import { creation } from "../project/write/file-change.ts";
import { type FilePlan, type Planning, planEntry, refused } from "../project/write/plan-entry.ts";
import { receiptOf } from "../project/write/receipts.ts";
import { rejectionOf } from "../project/write/rejections.ts";
import { nameRivals, type Obstructed } from "../project/write/rivals.ts";
import { guardOf } from "../project/write/workspace.ts";
import { type Failure, failure } from "../replies.ts";
import { type Conflict, conflictFields, unresolvedIn } from "./conflicts.ts";

const INTENTS_JOINED = 100;
const UPDATE_ADVICE = "Use the action update, settle what it lists, and merge again.";

export interface MergeOptions {
  message?: string;
  /** Paths to take as the branch has them, despite a conflict without markers or the syntax check. */
  keep?: string[];
}

/** One of the branch's files, with all that its merge is decided on. */
interface Merging {
  file: BranchFile;
  /** The branch's text, if it is needed. */
  text: string | undefined;
  /** Main's file now or, for one that the branch created, its twin: another that main has at its path. */
  head: Target | undefined;
}

/** Merges of different branches contend for main's files. */
export function mergeTurn(project: string): string {
  return `merge ${project}`;
}

/** Decides the one changeset of main that lands a branch. It holds only if neither side has moved by then. */
export async function planMerge(
  caller: Caller,
  branch: Branch,
  mainPosition: number,
  changesetId: string,
  { message, keep = [] }: MergeOptions,
  /** A plan that will not be committed cannot leave the check of retired names to Postgres. */
  lookUpNames: boolean = true,
): Promise<Verdict> {
  const all = await loadBranchFiles(caller.db, branch.store, mainPosition);
  const { mergings, main } = await loadSides(
    caller,
    branch,
    all.filter(({ differs, conflict }) => differs || conflict),
  );
  const unresolved = mergings.flatMap(({ file, text }) =>
    unresolvedIn(branch, file, text, keep.includes(file.placement.path)),
  );
  if (unresolved.length > 0) return { reply: unresolvedFailure(unresolved) };

  const planning = { db: caller.db, strict: false, verbatim: true, outline: outliner(caller) };
  const planned: (FileToCheck & Merging)[] = [];
  const failures: Obstructed[] = [];
  for (const merging of mergings.filter(({ file }) => file.differs)) {
    const plan = await planFile(merging, planning);
    const allowSyntaxErrors = keep.includes(merging.file.placement.path);
    const target = merging.file.base && merging.head;
    if (plan.ok) planned.push({ ...merging, target: target ?? undefined, change: plan.change, allowSyntaxErrors });
    else failures.push(...plan.failures);
  }
  failures.push(...pathClashes(planned, main.occupants));
  const checking = { caller, source: branch.project, state: { ...main, lookUpNames }, outline: planning.outline };
  failures.push(...(await checkFiles(checking, planned, failures.length)));
  if (failures.length > 0) return { reply: await refusal(caller, failures) };

  const changes = planned.map(({ change }) => change);
  const intent = message ?? (await defaultMessage(caller, branch));
  const set = { state: "merged" as const, message: intent, merge_changeset_id: changesetId };
  return {
    reply: { status: "accepted", state: "merged", ...receiptOf(changes) },
    intent,
    contents: {
      project: branch.project,
      files: changes.map(({ write }) => write),
      branch: { ...guardOf(branch), set, copies: planned.flatMap(linkOfCreated) },
    },
  };
}

async function loadSides(
  caller: Caller,
  branch: Branch,
  files: BranchFile[],
): Promise<{ mergings: Merging[]; main: State }> {
  const hasNewText = ({ placement, hash, base }: BranchFile): boolean => !placement.deleted && hash !== base?.hash;
  const written = files.filter((file) => hasNewText(file) || file.conflict?.legal_markers);
  const copies = files.flatMap((file) => (file.differs && file.origin_id ? [{ file, id: file.origin_id }] : []));
  const placed = files.filter(
    ({ placement, base }) => !placement.deleted && (placement.path !== base?.placement.path || base.placement.deleted),
  );
  const [own, main] = await Promise.all([
    load(caller, { targets: written.map(({ target_file_id: id, version }) => ({ id, version })) }),
    load(caller, {
      project: branch.project,
      targets: [
        ...copies.map(({ file, id }) => ({ id, since: hasNewText(file) ? file.base?.version : undefined })),
        ...placed.flatMap(({ base, placement }) => (base ? [] : [{ path: placement.path, max_text_bytes: 0 }])),
      ],
      destinations: placed.map(({ placement }) => placement.path),
    }),
  ]);
  // A file that the branch moves or deletes is no twin of the one that takes its place.
  const others = main.targets.filter((target) => !copies.some(({ id }) => id === target?.id));
  const mergings = files.map((file) => ({
    file,
    text: own.targets[written.indexOf(file)]?.text,
    head: file.origin_id
      ? main.targets.find((target) => target?.id === file.origin_id)
      : others.find((target) => target?.placement.path === file.placement.path),
  }));
  return { mergings, main };
}

async function planFile({ file, text, head }: Merging, planning: Planning): Promise<FilePlan> {
  const { base, placement, hash } = file;
  const { path } = placement;
  if (!base) {
    if (head?.hash === hash) return planPlacement(head, twinPlacement(placement, head.placement), planning);
    return { ok: true, change: creation({ text: text ?? "", placement }) };
  }
  if (!head) {
    return refused({
      path,
      code: "outside_key_scope",
      failure_detail: "Main has moved it out of this key's scope. Use a wider key.",
    });
  }
  const merged = mergePlacement(base, file, head);
  if (merged.conflict) {
    const cause =
      merged.conflict === "move"
        ? "Both sides moved it, to different paths."
        : "One side deleted it, and the other changed it.";
    return refused({
      path,
      code: "conflict",
      kind: merged.conflict,
      failure_detail: cause,
      changeset_id: file.main?.changeset_id,
    });
  }
  if (merged.placement.deleted || hash === base.hash || hash === head.hash)
    return planPlacement(head, merged.placement, planning);
  return planEntry(head, { path, rev: formatRev(base.version, base.hash), content: text }, merged.placement, planning);
}

/** Leaves main's text. A file that is already as the branch has it is pinned, so that it still is when the merge lands. */
function planPlacement(head: Target, placement: Placement, planning: Planning): Promise<FilePlan> {
  const pin = samePlacement(placement, head.placement);
  return planEntry(head, { path: placement.path, rev: formatRev(head.version, head.hash), pin }, placement, planning);
}

function pathClashes(planned: FileToCheck[], occupants: Occupant[]): Obstructed[] {
  const placed = planned.flatMap(({ change: { write } }) => (write.placement ? [write] : []));
  const staying = occupants.filter((file) => !placed.some((write) => write.target_file_id === file.target_file_id));
  const claim = pathClaimer(staying.map(({ path }) => path));
  return placed.flatMap(({ path, placement }) => {
    const clash = placement?.deleted ? undefined : claim(path);
    if (!clash) return [];
    const changeset_id = staying.find((file) => file.path === clash.obstacle)?.changeset_id ?? undefined;
    const failure_detail = `Main's ${JSON.stringify(clash.obstacle)} is in the way.`;
    return [{ path, code: "conflict", kind: "path", failure_detail, changeset_id }];
  });
}

/** So that erasing the new file of main takes the branch's with it. */
function linkOfCreated({ file, change }: FileToCheck & Merging): CopyLink[] {
  const origin_id = change.write.target_file_id;
  return origin_id && !file.origin_id ? [{ target_file_id: file.target_file_id, origin_id }] : [];
}

export async function defaultMessage(caller: Caller, branch: Branch): Promise<string> {
  if (branch.message !== null) return branch.message;
  const intents = await listIntents(caller.db, branch.store, INTENTS_JOINED);
  return headOf(intents.join("\n"), LIMITS.intentChars) || `Merge ${branch.name}`;
}

function unresolvedFailure(conflicts: Conflict[]): Failure {
  const detail =
    "An update left the conflicts listed. Commit each text conflict's file without its markers. For the other kinds, " +
    "commit the file as it should be, or list its path in keep to take this branch's side.";
  return failure("rejected", "unresolved_conflict", detail, conflictFields(conflicts));
}

/** A commit's advice, to read again and resend, does not fit a merge. */
async function refusal(caller: Caller, failures: Obstructed[]): Promise<Failure> {
  // What a key cannot see, it cannot call a conflict.
  const seen = failures.filter(({ code }) => code !== "outside_key_scope");
  const conflicts = seen.map(({ path, code, kind, line, current_line }) => ({
    path,
    line: line ?? current_line ?? null,
    kind: kind ?? (code === "syntax_broken" ? "syntax" : "text"),
  })) as Conflict[];
  const advised = failures.map((each) => {
    if (each.code === "syntax_broken") {
      const failure_detail = `The merged file would not parse, at line ${each.line}. Use the action update and mend it or, if the parser is wrong, list its path in keep.`;
      return { ...each, failure_detail };
    }
    if (each.code !== "conflict") return each;
    const cause = each.kind || each.name ? each.failure_detail : "Main has changed the same text.";
    return { ...each, failure_detail: `${cause} ${UPDATE_ADVICE}` };
  });
  return { ...rejectionOf(await nameRivals(caller, advised)), ...conflictFields(conflicts) };
}
