// The commits that the mirror writes, and how it knows them again.

import type { Handover } from "../../core/wire/mirror.ts";
import type { Landing } from "../../core/wire/staging.ts";
import { git, gitError, gitSearch, PLAIN_GIT, tryGit } from "../git/run.ts";
import { gitLine, gitLines, isAncestor, treeChanges } from "../git-remote/objects.ts";

const TRAILER = "PatchDIFF-Branch";
const PATHS_LOOKED_AT = 200;
const COMMITTER = "PatchDIFF <noreply@patchdiff.invalid>";
/** For `rev-list`. A commit that a person has amended or rebased keeps its trailer, but not its committer. */
export const BY_A_MIRROR = `--committer=${COMMITTER}`;

export function treeOf(commit: string): string {
  return gitLine(["rev-parse", `${commit}^{tree}`]);
}

/** Less any line that would pass for a trailer of ours, and so close another branch. */
export function messageOf({ message, name }: Handover): string {
  return message?.replace(/^\s*PatchDIFF-\w+:.*$/gim, "").trim() || `Merge ${name}`;
}

/** Two mirrors write the same commit for one offer. */
export function commitFor(branch: Handover, time: number, tree: string, parents: string[]): string {
  const credits = branch.co_authors.map((author) => `Co-authored-by: ${author}\n`).join("");
  const message = `${messageOf(branch)}\n\n${TRAILER}: ${branch.id} ${branch.position}\n${credits}`;
  return writeCommit(tree, parents, `${branch.author} ${time}`, `${COMMITTER} ${time}`, message);
}

function writeCommit(tree: string, parents: string[], author: string, committer: string, message: string): string {
  const heading = [`tree ${tree}`, ...parents.map((parent) => `parent ${parent}`)];
  const input = [...heading, `author ${author} +0000`, `committer ${committer} +0000`, "", message].join("\n");
  return git(".", ["hash-object", "-t", "commit", "-w", "--stdin"], { input }).toString().trim();
}

/** A state of a branch, and the commit whose trailer names it. */
export interface Named {
  commit: string;
  position: number;
}

/** The states of the branch that the commits of `range` name, the latest first. */
export function namedIn(range: string[], { id }: Handover): Named[] {
  // A forge may indent the messages that it squashes.
  const trailer = new RegExp(`^\\s*${TRAILER}: ${id} (\\d+)\\s*$`);
  const found: Named[] = [];
  let commit = "";
  // No message can hold a NUL.
  for (const line of gitLines(["rev-list", "-F", `--grep=${TRAILER}: ${id} `, "--format=%x00%H%n%B", ...range])) {
    if (line.startsWith("\0")) commit = line.slice(1);
    const position = line.match(trailer)?.[1];
    if (position) found.push({ commit, position: Number(position) });
  }
  return found.sort((one, other) => other.position - one.position);
}

export interface MergedTree {
  /** With markers, where there are conflicts. */
  tree: string;
  conflicts: string[];
  /** What follows each closing marker. */
  theirLabel: string;
}

function mergeCommits(ours: string, theirs: string): MergedTree {
  const options = ["--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories"];
  // A user's merge drivers and styles could hide a conflict, or one of its sides.
  const args = ["-c", "core.attributesFile=/dev/null", "merge-tree", ...options, ours, theirs];
  const result = tryGit(".", args, { env: { ...process.env, ...PLAIN_GIT } });
  if (!result.ok && result.exitCode !== 1) throw gitError("the mirror's repository, which needs git 2.38", result);
  const [tree = "", ...conflicts] = result.stdout.toString().split("\0").filter(Boolean);
  return { tree, conflicts, theirLabel: theirs };
}

/** `ours` with the change from `base` to `theirs`, whatever their history. */
export function applyChange(ours: string, base: string, theirs: string): MergedTree {
  const copy = (commit: string, parents: string[]): string =>
    writeCommit(treeOf(commit), parents, `${COMMITTER} 0`, `${COMMITTER} 0`, "");
  const root = copy(base, []);
  return mergeCommits(copy(ours, [root]), copy(theirs, [root]));
}

export function mergeBase(one: string, other: string): string | undefined {
  return gitSearch(".", ["merge-base", one, other]).toString().trim() || undefined;
}

/** As a landing takes them. */
export function conflictsIn({ tree, conflicts }: MergedTree): Landing["conflicts"] {
  return conflicts.map((path) => {
    const text = tryGit(".", ["cat-file", "blob", `${tree}:${path}`]).stdout.toString();
    const [openings, middles] = [text.match(/^<{7} [0-9a-f]{40}/gm), text.match(/^={7}$/gm)];
    return openings && middles ? { path, legal_middles: Math.max(0, middles.length - openings.length) } : { path };
  });
}

/** The commit of `main` that brought in the work of `commit`. Later ones may have changed the same lines again. */
export function arrivalOf(main: string, commit: string): string | undefined {
  const line = ["rev-list", "--first-parent", "--reverse", main, "--not", `${commit}^@`];
  const base = mergeBase(main, commit);
  if (base === commit) return gitLines(line).find((each) => isAncestor(commit, each)) ?? commit;
  const changes = treeChanges(base, commit);
  const paths = changes.length > PATHS_LOOKED_AT ? [] : changes.map(({ name }) => `:(literal)${name}`);
  return gitLines([...line, "--", ...paths]).find((each) => hasWorkOf(each, commit));
}

/** Whether `main` has all the work of `commit`, by a merge, a squash or a rebase. */
export function hasWorkOf(main: string, commit: string): boolean {
  if (isAncestor(commit, main)) return true;
  const { tree, conflicts } = mergeCommits(main, commit);
  return conflicts.length === 0 && tree === treeOf(main);
}
