// What a command did to its view. Git finds that out inside the sandbox, and only bytes come out: a tree and a pack.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { addAbortSignal, type Readable } from "node:stream";
import { LIMITS } from "../../core/limits.ts";
import type { Cause, ChangedPath, Changes } from "../../core/wire/runner.ts";
import { TOO_LARGE } from "../folder/local-file.ts";
import { nulFields, PLAIN_GIT } from "../git/run.ts";
import { treeChanges } from "../git-remote/objects.ts";
import { outgoingOf } from "../git-remote/outgoing.ts";
import { sortOut } from "../git-remote/storable.ts";
import type { RemoteProject } from "../remote/project.ts";
import { ERASED, stageAll } from "../remote/staging.ts";
import type { Box, Task } from "./box.ts";
import { execute, type Invocation } from "./programs.ts";
import { createBareRepository, type Repository } from "./repository.ts";

const MAX_CHANGED_BYTES = 256 * 1024 * 1024;
const SNAPSHOT_MS = 60_000;
const DIFFED_FILES = 20;
const HEADING_BYTES = 500;
/** A file's first line, where the next ones name it too. Those of a deletion or a new mode do not. */
const NEEDLESS_LINES = /^index .*\n|^diff --git .*\n(?=((new|old|index) .*\n)*(--- |Binary ))/gm;

/**
 * It starts with the size of each written file and their total, since `git add` would copy them all into memory.
 * `git add` passes over what it cannot take. For an unreadable file it exits with 1, but of a folder it only warns.
 * The first line of the output is the verdict, the second git's complaint, and the rest a pack.
 */
const SNAPSHOT = `
set -- $(git ls-files -z --modified --others --exclude-standard | du -0bcls --files0-from=- | cut -zf1 | tr '\\0' ' ')
[ $# -gt ${LIMITS.branchFiles + 1} ] && echo "$(($# - 1)) files" && exit
for total; do :; done; [ "\${total:-0}" -gt ${MAX_CHANGED_BYTES} ] && echo "$((total >> 20)) MiB" && exit
said=$(git -c core.looseCompression=0 add --all --ignore-errors 2>&1); code=$?
complaint=$(printf %s "$said" | grep -am1 -e ^error: -e ^fatal: -e 'Permission denied$')
[ $code = 0 ] || complaint=\${complaint:-exit code $code}
say() { printf '%s\\n' "$1" "$complaint"; }
[ $code -le 1 ] && tree=$(git write-tree) && base=$(git rev-parse 'HEAD^{tree}') || { say failed; exit; }
[ "$tree" = "$base" ] && say same && exit
say "$tree"
printf '%s\\n' "$tree" "^$base" | git -c pack.compression=1 pack-objects --quiet --revs --window=0 --stdout`;

/** The tree that a command left, in a repository of its own, so that no other run can find it. */
export interface Outcome {
  folder: string;
  commit: string;
  tree: string;
  changed: ChangedPath[];
}

export interface Snapshot {
  /** Undefined if nothing changed. */
  outcome?: Outcome;
  /** Why git has passed over a part of what the command left. */
  complaint?: string;
}

/** The run has failed by what it left. */
export class UnfitChanges extends Error {
  override readonly cause: Cause;

  constructor(message: string, cause: Cause = "too_many_changes") {
    super(message);
    this.cause = cause;
  }
}

/** `folder` is an empty one. */
export async function snapshotOf(
  box: Box,
  task: Task,
  { repository, commit, folder }: { repository: Repository; commit: string; folder: string },
): Promise<Snapshot> {
  const said = await readBounded(box.inspect(task, SNAPSHOT));
  const packAt = said.indexOf("\n", said.indexOf("\n") + 1) + 1;
  const [tree = "", complaint] = said.toString("utf8", 0, Math.min(packAt || said.length, HEADING_BYTES)).split("\n");
  if (tree === "same") return { complaint };
  if (/^\d+ (files|MiB)$/.test(tree)) throw new UnfitChanges(`It changed ${tree}.`);
  if (!/^[0-9a-f]{40,64}$/.test(tree))
    throw new UnfitChanges(complaint || "Git could not enter the folder.", "changes_unreadable");

  createBareRepository(folder, repository.format);
  writeFileSync(join(folder, "objects/info/alternates"), `${join(repository.folder, "objects")}\n`);
  await gitIn(folder, ["index-pack", "--stdin"], said.subarray(packAt));
  const fields = nulFields(
    await gitIn(folder, ["diff-tree", "-r", "-z", "--name-status", "--no-renames", commit, tree]),
  );
  if (fields.length / 2 > LIMITS.branchFiles) throw new UnfitChanges(`It changed ${fields.length / 2} files.`);
  const changed = Array.from({ length: fields.length / 2 }, (_, index): ChangedPath => {
    const change = ({ A: "added", D: "deleted" } as const)[String(fields[2 * index])] ?? "modified";
    return { path: String(fields[2 * index + 1]), change };
  });
  return { outcome: changed.length > 0 ? { folder, commit, tree, changed } : undefined, complaint };
}

/** As much as a reply shows. */
export async function summaryOf({
  folder,
  commit,
  tree,
  changed,
}: Outcome): Promise<Pick<Changes, "listed" | "count" | "diff">> {
  const paths = changed.slice(0, DIFFED_FILES).map(({ path }) => path);
  const options = ["-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m", "--literal-pathspecs"];
  const args = [...options, "diff-tree", "-r", "-U1", "-D", commit, tree, "--", ...paths];
  // A path also selects the folder that has taken its place, whose patch may be gigabytes.
  const script = `git "$@" | head -c ${8 * LIMITS.runDiffChars}`;
  const patch = await execute("sh", ["-c", script, "sh", ...args], inRepository(folder));
  const start = patch.toString().replace(NEEDLESS_LINES, "");
  const isWhole = start.length <= LIMITS.runDiffChars && paths.length === changed.length;
  const diff = isWhole ? start : `${start.slice(0, start.lastIndexOf("\n", LIMITS.runDiffChars - 10) + 1)}[cut]\n`;
  const listed = changed.slice(0, LIMITS.changedPathsListed);
  return { listed, count: changed.length, diff: diff.replaceAll("\0", "\uFFFD") };
}

/** Sends the service all that it needs to land the changes. `filters` are those that the changed paths have. */
export async function stage(
  project: RemoteProject,
  { folder, commit, tree }: Outcome,
  filters: Map<string, string>,
  complaint: string | undefined,
): Promise<Pick<Changes, "lists" | "obstacle">> {
  const refused = (path: string, code: string, why: string): Pick<Changes, "lists" | "obstacle"> => ({
    lists: [],
    obstacle: { path, code, failure_detail: `It cannot be kept: ${why}. Have the command leave it alone.` },
  });
  if (complaint) return refused(".", "invalid_path", `git could not take a part of it (${complaint})`);
  for (const [path, name] of filters) return refused(path, "not_text", `it has the git filter ${name}`);
  const { held, skipped } = sortOut(treeChanges(commit, tree, true, folder), null, folder);
  for (const { path, problem } of skipped) {
    return refused(path, problem === TOO_LARGE ? "target_too_large" : "invalid_path", problem);
  }
  const { lists, erased } = await stageAll(project, outgoingOf(held, folder));
  for (const path of erased) return refused(path, "erased", ERASED);
  return { lists };
}

async function readBounded(stream: Readable): Promise<Buffer> {
  const timeout = AbortSignal.timeout(SNAPSHOT_MS);
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of addAbortSignal(timeout, stream)) {
      bytes += chunk.length;
      if (bytes > MAX_CHANGED_BYTES) throw new UnfitChanges(`It changed over ${MAX_CHANGED_BYTES / 2 ** 20} MiB.`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw timeout.aborted ? new UnfitChanges("Git did not get through its changes in a minute.") : error;
  }
  return Buffer.concat(chunks);
}

function gitIn(folder: string, args: string[], input?: Buffer): Promise<Buffer> {
  return execute("git", args, { ...inRepository(folder), input });
}

function inRepository(folder: string): Invocation {
  return { cwd: folder, env: { PATH: process.env.PATH, ...PLAIN_GIT, GIT_DIR: folder } };
}
