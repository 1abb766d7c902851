// The service's side of the mirror. Every report may come twice, or late.

import type * as z from "zod";
import type { claimRequest, Land, MirrorReport, MirrorState } from "../../core/wire/mirror.ts";
import { type Branch, type BranchWrite, findBranchById } from "../../store/branches.ts";
import {
  changeHandover,
  changesetOfCommit,
  claimBranches,
  claimOpening,
  findHandover,
  type HandoverChange,
  loadMirrorState,
  noteOriginLand,
} from "../../store/handovers.ts";
import { restateBranch } from "../../store/merge-queue.ts";
import { defaultMessage } from "../branch/merge.ts";
import { advanceQueueFor, testAgain } from "../branch/queue.ts";
import type { Caller } from "../caller.ts";
import { guardOf } from "../changeset/branch-writes.ts";
import { scopeFailure } from "../key-scope.ts";
import { type Failure, invalidArgument } from "../replies.ts";

export function mirrorFailure(caller: Caller, project: string): Failure | undefined {
  const detail = "This key is not a mirror's. Make one with `patchdiff admin keys create TENANT NAME --mirror`.";
  return caller.key.mirror ? scopeFailure(caller, project, []) : invalidArgument(detail, "mirror_key_required");
}

/** With `advance`, the queue first does what it can on main as that is now. */
export async function mirrorState(caller: Caller, project: string, land: Land, advance: boolean): Promise<MirrorState> {
  await noteOriginLand(caller.db, project, land);
  if (advance) await advanceQueueFor(caller, project);
  const state = await loadMirrorState(caller.db, project);
  for (const offered of state.branches.filter(({ offer, message }) => offer && message === null)) {
    const branch = await findBranchById(caller.db, offered.id);
    if (branch) offered.message = await defaultMessage(caller, branch);
  }
  return state;
}

export function claim(caller: Caller, project: string, { branches }: z.infer<typeof claimRequest>): Promise<boolean> {
  const members = branches.map(({ id, position }) => ({ store: `${project}/${id}`, position }));
  return claimBranches(caller.db, project, members);
}

export function claimOpeningOf(caller: Caller, project: string, { id }: { id: string }): Promise<boolean> {
  return claimOpening(caller.db, `${project}/${id}`);
}

/** The handover is changed before the branch's state, or after it: whichever leaves a mirror that was cut off a reason to report again. */
interface Effect {
  before?: HandoverChange;
  set?: BranchWrite["set"];
  after?: HandoverChange;
}

export async function takeReport(caller: Caller, project: string, report: MirrorReport): Promise<void> {
  const branch = await findBranchById(caller.db, report.id);
  if (branch?.project !== project || branch.closed) return;
  if (report.outcome === "outdated") await testAgain(caller, project, branch.store);
  const { before, set, after } = await effectOf(caller, branch, report);
  if (before) await changeHandover(caller.db, branch.store, before);
  if (set) {
    await restateBranch(caller.db, { ...guardOf(branch), set });
    await caller.bell(project).ring(`branch ${branch.name}`);
    // Lost to a commit.
    if ((await findBranchById(caller.db, report.id))?.state !== set.state) return;
  }
  if (after || !before) await changeHandover(caller.db, branch.store, after ?? {});
}

async function effectOf({ db }: Caller, branch: Branch, report: MirrorReport): Promise<Effect> {
  const { position } = report;
  const handover = await findHandover(db, { store: branch.store, position });
  if (!handover) return {};
  const isAsReported = branch.position === position;
  const isOutdated = position < (handover.published_position ?? 0) || position <= (handover.merged_position ?? -1);
  const newRef = {
    published_position: null,
    published_commit: null,
    url: null,
    earlier_refs: handover.earlier_refs + 1,
  };
  switch (report.outcome) {
    case "outdated":
    case "released":
      return {};
    case "unopened":
      return { after: { opening_at: null } };
    case "stranded":
      return report.earlier_refs === handover.earlier_refs ? { after: newRef } : {};
    case "merged": {
      const merged_changeset_id = await changesetOfCommit(db, branch.project, branch.base_position, report.commit);
      const merged = { merged_position: position, merged_changeset_id };
      if (!handover.has_later_work) {
        return { set: { state: "merged", merge_changeset_id: merged_changeset_id }, after: merged };
      }
      // What is left needs a pull request of its own.
      return isOutdated ? {} : { after: { ...merged, ...newRef } };
    }
    case "published": {
      if (isOutdated) return {};
      const before = {
        published_position: position,
        published_commit: report.commit,
        url: report.url,
        opening_at: null,
      };
      return { before, set: isAsReported && branch.state === "queued" ? { state: "published" } : undefined };
    }
    case "adopted": {
      if (isOutdated) return {};
      const after = {
        published_commit: report.commit,
        published_position: report.was_published
          ? position
          : Math.max(report.ref_position, handover.published_position ?? 0),
      };
      const set = { state: "published", standing: "proposed" } as const;
      return { after, set: report.was_published && isAsReported && branch.state === "open" ? set : undefined };
    }
    case "sent_back": {
      const { code, message } = report;
      const news = report.heard?.filter((each) => !handover.heard.includes(each));
      const holds = news ? news.length > 0 : isAsReported && (code !== "origin_refused" || branch.state === "queued");
      const after = { heard: [...handover.heard, ...(news ?? [])], opening_at: null };
      return holds ? { set: { state: "open", review: { code, message, position }, standing: "declined" }, after } : {};
    }
  }
}
