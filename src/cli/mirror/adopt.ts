// People's commits on a published branch, which no later commit of the mirror may undo.

import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Handover } from "../../core/wire/mirror.ts";
import { git, gitSearch, PLAIN_GIT } from "../git/run.ts";
import { headingOf, heldCommits, isAncestor, treeChanges } from "../git-remote/objects.ts";
import { outgoingOf } from "../git-remote/outgoing.ts";
import { sortOut } from "../git-remote/storable.ts";
import { ERASED, stageAll } from "../remote/staging.ts";
import { hasCode, StaleError } from "../terminal/errors.ts";
import { applyChange, BY_A_MIRROR, conflictsIn, type MergedTree, mergeBase, namedIn, treeOf } from "./commits.ts";
import { refOf } from "./origin.ts";
import type { Round } from "./round.ts";

/** Brings them into the branch. True if there were any. */
export async function adoptCommits(round: Round, branch: Handover): Promise<boolean> {
  const { service, tips, main, commitAt } = round;
  const { id, published } = branch;
  const tip = tips.get(refOf(branch));
  if (!tip || tip === published?.commit) return false;
  if (heldCommits([tip]).size === 0) throw new StaleError(`${refOf(branch)} keeps moving on the origin.`);
  const [named] = namedIn([tip, `^${main}`], branch);
  const ref_position = Math.max(named?.position ?? 0, published?.position ?? branch.start.position);
  // If people have rewritten the ref, the mirror's commit may be gone. The branch's state then stands for it.
  const known = lastKnownCommit(branch, tip, main) ?? ((await commitAt(branch, ref_position)) as string);
  if (known === tip) return false;

  // What they merged from main is not the branch's own work.
  const before = applyChange(known, mergeBase(known, main) ?? main, mergeBase(tip, main) ?? main);
  const own = (await commitAt(branch, branch.position)) as string;
  const merged = applyChange(own, before.conflicts.length === 0 ? before.tree : known, tip);
  const { conflicts } = merged;
  const position = hasTaken(own, merged) ? branch.position : await land(round, branch, own, merged, tip);
  const was_published = Boolean(published?.stands) && conflicts.length === 0;
  await service.tell({ id, position }, { outcome: "adopted", commit: tip, was_published, ref_position });

  const wasWaiting = position > branch.position && ["proposed", "queued"].includes(branch.state);
  if (conflicts.length > 0 || wasWaiting) {
    const settling = `Settle the conflicts in ${conflicts.join(", ")} (their side is the second)`;
    const todo = conflicts.length > 0 ? settling : "Look at them";
    const message = `People's commits on the origin came into this branch. ${todo}, and merge again.`;
    await service.tell({ id, position }, { outcome: "sent_back", code: "origin_commits", message });
  }
  round.say(`${branch.name} has the commits that were added on the origin`);
  return true;
}

/** The last state of the ref that the branch has. A mirror may have been cut off between its push and its report. */
function lastKnownCommit(branch: Handover, tip: string, main: string): string | undefined {
  const pushed = namedIn([BY_A_MIRROR, tip, `^${main}`], branch)[0]?.commit;
  const [reported] = heldCommits(branch.published ? [branch.published.commit] : []);
  if (!pushed || !reported) return pushed ?? reported;
  return isAncestor(reported, pushed) ? pushed : reported;
}

/** A mirror that was cut off may have left the markers of this very merge. */
function hasTaken(own: string, { tree, conflicts, theirLabel }: MergedTree): boolean {
  if (conflicts.length === 0) return tree === treeOf(own);
  return gitSearch(".", ["grep", "-l", "-F", `>>>>>>> ${theirLabel}`, own]).length > 0;
}

/** Gives the branch's new position. */
async function land(
  { service }: Round,
  branch: Handover,
  own: string,
  merged: MergedTree,
  tip: string,
): Promise<number> {
  const project = service.project.on(branch.name);
  const { held, skipped } = sortOut(treeChanges(own, merged.tree, true), null);
  const { lists, erased } = await stageAll(project, outgoingOf(held));
  for (const { path, problem } of skipped) service.report.skip(path, problem);
  for (const path of erased) service.report.skip(path, ERASED);
  const landing = { ...headingOf(tip), lists, conflicts: conflictsIn(merged), expected_position: branch.position };
  const landed = await project.land(landing).catch((error) => {
    throw hasCode(error, "conflict") ? new StaleError(`${branch.name} keeps moving.`) : error;
  });
  return landed.position as number;
}

/** `tree`, with those changes from `base` to `tip` that no branch can hold, such as a file that is too large. */
export function withUnheldChanges(tree: string, base: string | undefined, tip: string): string {
  const changes = treeChanges(base, tip);
  const { held, skipped } = sortOut(changes, null);
  const heldNames = new Set(held.map(({ name }) => name));
  const skippedPaths = new Set(skipped.map(({ path }) => path));
  const unheld = changes.filter(({ name }) => !heldNames.has(name) || skippedPaths.has(name.toString()));
  if (unheld.length === 0) return tree;

  using folder = mkdtempDisposableSync(join(tmpdir(), "patchdiff-mirror-"));
  // With some of a user's settings, such as a split index beside index.skipHash, git loses entries.
  const env = { ...process.env, ...PLAIN_GIT, GIT_INDEX_FILE: join(folder.path, "index") };
  const removed = { mode: "0", id: "0".repeat(tree.length) };
  const entries = unheld.flatMap(({ name, after = removed }) => [
    Buffer.from(`${after.mode} ${after.id}\t`),
    name,
    Buffer.from("\0"),
  ]);
  git(".", ["read-tree", tree], { env });
  git(".", ["update-index", "-z", "--index-info"], { env, input: Buffer.concat(entries) });
  return git(".", ["write-tree"], { env }).toString().trim();
}
