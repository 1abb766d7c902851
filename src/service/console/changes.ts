import { planRevert } from "../../core/change/revert.ts";
import { revertPlacement } from "../../core/tree/revert-placement.ts";
import { type Attempt, findAttempt, findRetryId } from "../../store/attempts.ts";
import { type ChangedFile, findChangesets } from "../../store/changesets.ts";
import type { Caller } from "../caller.ts";
import { load } from "../commit/state.ts";
import { busy } from "../failures.ts";
import { deltaOf, type FileDelta, leadingBatch, loadDeltas } from "../project/deltas.ts";
import { revert } from "../project/write/revert.ts";
import { type Failure, isFailure } from "../replies.ts";
import { type Cause, causesOf } from "./rejection.ts";

const FILES_PER_PAGE = 20;

export interface ChangedFiles {
  total: number;
  /** A page of them, from the one asked for. */
  files: (FileDelta & { targetId: string; version: number })[];
}

/** `causes` is empty for an acceptance, and where the key's scope or an erasure hides them. */
export type ExplainedAttempt = Attempt & { causes: Cause[] };

export async function openAttempt(caller: Caller, id: string): Promise<ExplainedAttempt | undefined> {
  const found = await findAttempt(caller.db, id);
  if (!found) return undefined;
  const { rejection, ...attempt } = found;
  return { ...attempt, causes: rejection === null ? [] : causesOf(JSON.parse(rejection)) };
}

export async function retryOf(caller: Caller, rejected: Attempt): Promise<Attempt | undefined> {
  const id = await findRetryId(caller.db, rejected);
  return id === undefined ? undefined : findAttempt(caller.db, id);
}

/** What an accepted changeset did. */
export async function changesOf(caller: Caller, id: string, first: number): Promise<ChangedFiles> {
  const { total, page } = await filesOf(caller, id, first);
  const deltas = await loadDeltas(caller, id, page);
  const files = page.flatMap(({ target_file_id: targetId, version }, index) => {
    const delta = deltas[index];
    return delta ? [{ ...delta, targetId, version }] : [];
  });
  return { total, files };
}

/** What reverting it would do now. The dry run gives the verdict, but cuts its diffs, so they are made again here. */
export async function previewRevert(
  caller: Caller,
  project: string,
  id: string,
  first: number,
): Promise<ChangedFiles | Failure> {
  const verdict = await revert(caller, { project, changeset_ids: [id], intent: "Preview", dry_run: true });
  if (isFailure(verdict)) return verdict;
  const { total, page } = await filesOf(caller, id, first);
  const wanted = leadingBatch(page).map((file) => ({
    id: file.target_file_id,
    since: file.edited ? file.version - 1 : undefined,
    with_events: true,
  }));
  const undone = new Set([id]);
  const files: ChangedFiles["files"] = [];
  for (const target of (await load(caller, { targets: wanted })).targets) {
    const moved = target && revertPlacement(target.placement, target.events, undone);
    const plan = target && planRevert(target, undone);
    // Another writer came between the dry run and this load.
    if (!target || !moved?.ok || !plan?.ok) return busy();
    const delta = deltaOf(target.placement, moved.placement, target.text, plan.splices);
    files.push({ ...delta, targetId: target.id, version: target.version });
  }
  return { total, files };
}

async function filesOf(caller: Caller, id: string, first: number): Promise<{ total: number; page: ChangedFile[] }> {
  const [changeset] = await findChangesets(caller.db, [id]);
  const files = changeset?.files ?? [];
  return { total: files.length, page: files.slice(first, first + FILES_PER_PAGE) };
}
