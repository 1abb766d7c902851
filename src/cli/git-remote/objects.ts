// Reads the repository that git started the helper in.
import { LIMITS } from "../../core/limits.ts";
import { headOf } from "../../core/text/offsets.ts";
import { git, nulFields } from "../git/run.ts";

export interface TreeEntry {
  mode: string;
  id: string;
}

/** A path as the bytes that git has, and its entry in two trees. A rename has the path that it came `from`. */
export interface TreeChange {
  name: Buffer;
  from?: Buffer;
  before?: TreeEntry;
  after?: TreeEntry;
}

export function isFile({ mode }: TreeEntry): boolean {
  return mode.startsWith("100");
}

export function gitLines(args: string[], input?: string, env?: NodeJS.ProcessEnv, repo = "."): string[] {
  return git(repo, args, { input, env }).toString().split("\n").slice(0, -1);
}

export function gitLine(args: string[]): string {
  return gitLines(args, "")[0] ?? "";
}

export function objectFormat(env?: NodeJS.ProcessEnv): string {
  return gitLines(["rev-parse", "--show-object-format"], "", env)[0] ?? "";
}

/** Those of the commits that the repository has. A partial clone is not to ask its server for the others. */
export function heldCommits(commits: string[]): Set<string> {
  if (commits.length === 0) return new Set();
  const env = { ...process.env, GIT_NO_LAZY_FETCH: "1" };
  const found = gitLines(["cat-file", "--batch-check=%(objecttype) %(objectname)"], `${commits.join("\n")}\n`, env);
  return new Set(commits.filter((commit, index) => found[index] === `commit ${commit}`));
}

export function isAncestor(ancestor: string, commit: string): boolean {
  return ancestor === commit || gitLine(["rev-list", "-1", ancestor, `^${commit}`]) === "";
}

/** The first parents of `commit`, and itself, that descend from `ancestor`. Oldest first. */
export function firstParentsSince(ancestor: string, commit: string): string[] {
  const range = [commit, `^${ancestor}`];
  const descendants = new Set(gitLines(["rev-list", "--ancestry-path", ...range]));
  return gitLines(["rev-list", "--first-parent", "--reverse", ...range]).filter((each) => descendants.has(each));
}

/** A commit's author, and its message cut to fit an intent. The cut spares the lines that credit others. */
export function headingOf(commit: string): { intent: string; git_author: string } {
  const [, name = "", address = "", ...lines] = gitLines([
    "rev-list",
    "-1",
    "--encoding=UTF-8",
    "--format=%an%n%ae%n%B",
    commit,
  ]);
  const git_author = `${identityPart(name)} <${identityPart(address)}>`;
  const message = lines.join("\n").trim() || "(no message)";
  if (headOf(message, LIMITS.intentChars) === message) return { intent: message, git_author };
  const credits = headOf(lines.filter((line) => /^co-authored-by:/i.test(line)).join("\n"), LIMITS.intentChars / 2);
  return { intent: `${headOf(message, LIMITS.intentChars - credits.length - 2)}\n\n${credits}`.trim(), git_author };
}

/** Old and converted histories have authors that git itself would not write. */
function identityPart(text: string): string {
  return headOf(text.replace(/[<>]/g, ""), LIMITS.authorChars / 5);
}

/** Without `from`, every path is new. */
export function treeChanges(from: string | undefined, to: string, findRenames = false, repo = "."): TreeChange[] {
  const base = from ?? gitLine(["hash-object", "-t", "tree", "--stdin"]);
  const options = ["-r", "-z", "--ignore-submodules=none", findRenames ? "--find-renames" : "--no-renames"];
  const fields = nulFields(git(repo, ["diff-tree", ...options, base, to])).values();
  const nextName = (): Buffer => fields.next().value as Buffer;
  const entryOf = (mode = "", id = ""): TreeEntry | undefined => (mode === "000000" ? undefined : { mode, id });
  return Array.from(fields, (heading) => {
    const [oldMode, newMode, oldId, newId, status] = heading.toString().slice(1).split(" ");
    const from = status?.startsWith("R") ? nextName() : undefined;
    return { from, name: nextName(), before: entryOf(oldMode, oldId), after: entryOf(newMode, newId) };
  });
}

export function blobSizes(ids: string[], repo = "."): Map<string, number> {
  if (ids.length === 0) return new Map();
  const sizes = gitLines(
    ["cat-file", "--batch-check=%(objectsize)", "--buffer"],
    `${ids.join("\n")}\n`,
    undefined,
    repo,
  );
  return new Map(ids.map((id, index) => [id, Number(sizes[index])]));
}
