import { copyFileSync, existsSync, lstatSync, lutimesSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isLfsPointer } from "../../core/tree/pointer.ts";
import { MODES } from "../git/modes.ts";
import { nulFields, PLAIN_GIT } from "../git/run.ts";
import { Inputs } from "./inputs.ts";
import { execute, removeFolder } from "./programs.ts";
import type { Repository } from "./repository.ts";
import type { Workdir } from "./workdir.ts";

/** Inputs have this time, in setups and in views, so that what a setup built from them looks up to date. */
const LONG_AGO = new Date("2000-01-01Z");
const MAX_POINTER_BYTES = 1024;

/** The mode and id of each path that differs between two commits. Undefined where it has gone. */
type Changes = Map<string, string | undefined>;

export interface CheckoutPlan {
  repository: Repository;
  workdir: Workdir;
  inputGlobs: string[];
  /** Where a command finds the repository's objects. */
  objectsInside: string;
}

/** One job's view on disk. Only the runner writes to it, so the next view needs only the files that differ. */
export class Checkout {
  readonly folder: string;
  inputs: Inputs;
  readonly #plan: CheckoutPlan;
  #commit: string | undefined;
  /** No file is older. */
  #since = 0;

  constructor(folder: string, plan: CheckoutPlan) {
    this.folder = folder;
    this.#plan = plan;
    this.inputs = new Inputs(plan.inputGlobs);
  }

  async moveTo(commit: string): Promise<void> {
    const from = this.#commit;
    if (from === commit) return;
    // After a failure, nothing is known of the folder.
    this.#commit = undefined;
    const changes = (from && (await this.#update(from, commit))) || (await this.#startOver(commit));
    const { repository } = this.#plan;
    writeFileSync(this.#inGit("HEAD"), `${commit}\n`);
    if (existsSync(join(repository.folder, "shallow")))
      copyFileSync(join(repository.folder, "shallow"), this.#inGit("shallow"));
    await this.#fillLfsFiles(changes);
    const inputs = this.inputs.update(changes);
    for (const path of inputs) lutimesSync(join(this.folder, path), LONG_AGO, LONG_AGO);
    if (inputs.length > 0) await this.git(["update-index", "-q", "--refresh", "--ignore-submodules"]);
    this.#commit = commit;
  }

  /** Make and Cargo trust times, so each file that a setup did not see must be newer than all that it built. */
  async renewAfter(time: number): Promise<void> {
    const commit = this.#commit as string;
    if (this.#since >= time) return;
    this.#commit = undefined;
    await this.moveTo(commit);
  }

  /** Hides from git what a setup left, whether or not a .gitignore file names it. */
  exclude(paths: string[]): void {
    const patterns = paths.filter((path) => !path.includes("\n")).map((path) => path.replace(/[\\*?[ ]/g, "\\$&"));
    writeFileSync(this.#inGit("info/exclude"), patterns.map((pattern) => `/${pattern}\n`).join(""));
  }

  git(args: string[], input?: string): Promise<Buffer> {
    const GIT_OBJECT_DIRECTORY = join(this.#plan.repository.folder, "objects");
    const env = { PATH: process.env.PATH, ...PLAIN_GIT, GIT_DIR: this.#inGit(""), GIT_OBJECT_DIRECTORY };
    return execute("git", args, { cwd: this.folder, env, input });
  }

  /** Those of the paths that have a git filter, with its name. */
  async filtersOf(paths: string[]): Promise<Map<string, string>> {
    const input = paths.map((path) => `${path}\0`).join("");
    const fields = nulFields(await this.git(["check-attr", "--cached", "-z", "--stdin", "filter"], input)).map(String);
    const named = paths.map((path, index) => [path, fields[3 * index + 2] as string] as const);
    return new Map(named.filter(([, name]) => !["unspecified", "unset", "set"].includes(name)));
  }

  /** Undefined if a change reaches beyond its own file. */
  async #update(from: string, to: string): Promise<Changes | undefined> {
    const [updated, difference] = await Promise.all([
      this.git(["read-tree", "--reset", "-u", from, to]).catch(() => undefined),
      this.git(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]),
    ]);
    if (!updated) return undefined;
    const listed = nulFields(difference).map(String);
    const changes: Changes = new Map();
    for (let at = 0; at < listed.length; at += 2) {
      const [heading, path] = listed.slice(at, at + 2) as [string, string];
      const [oldMode, mode, , id, status] = heading.slice(1).split(" ");
      if (basename(path) === ".gitattributes" || [oldMode, mode].includes(MODES.submodule)) return undefined;
      changes.set(path, status === "D" ? undefined : `${mode} ${id}`);
    }
    return changes;
  }

  async #startOver(commit: string): Promise<Changes> {
    const { repository, objectsInside, inputGlobs } = this.#plan;
    await removeFolder(this.folder);
    this.#since = Date.now();
    this.inputs = new Inputs(inputGlobs);
    for (const name of ["objects/info", "info", "refs"]) mkdirSync(this.#inGit(name), { recursive: true });
    writeFileSync(this.#inGit("objects/info/alternates"), `${objectsInside}\n`);
    writeFileSync(this.#inGit("HEAD"), `${commit}\n`);
    writeFileSync(this.#inGit("config"), settings(repository.format));
    await this.git(["read-tree", "--reset", "-u", commit]);
    const listed = nulFields(await this.git(["ls-files", "--stage", "-z"]));
    const entries = listed.map((line) => /^(\d+ \w+) 0\t(.*)$/s.exec(String(line)) as string[]);
    const changes: Changes = new Map(entries.map(([, entry, path = ""]) => [path, entry]));
    for (const [path, entry] of changes) if (isSubmodule(entry)) await this.#fillSubmodule(path, entry.slice(7));
    return changes;
  }

  /** If WORKDIR's submodule lacks the commit, the folder stays empty, as git leaves it. */
  async #fillSubmodule(path: string, commit: string): Promise<void> {
    const { workdir } = this.#plan;
    if (!isSubmodule(workdir.entries.get(path))) return;
    const places = { GIT_DIR: join(workdir.root, path, ".git"), GIT_INDEX_FILE: this.#inGit(`index.${commit}`) };
    const env = { PATH: process.env.PATH, ...PLAIN_GIT, ...places, GIT_WORK_TREE: "." };
    const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", commit];
    await execute("git", args, { cwd: join(this.folder, path), env }).catch(() => {});
  }

  /** Git LFS itself would obey the view's .lfsconfig, and so call any host that an agent names. */
  async #fillLfsFiles(changes: Changes): Promise<void> {
    const { gitDir } = this.#plan.workdir;
    if (!gitDir || !existsSync(join(gitDir, "lfs/objects"))) return;
    const sources = new Map<string, string>();
    for (const [path, entry] of changes) {
      const oid = entry?.startsWith("100") && lfsObjectOf(join(this.folder, path));
      const source = oid && join(gitDir, "lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid);
      if (source && existsSync(source)) sources.set(path, source);
    }
    if (sources.size === 0) return;
    const filters = await this.filtersOf([...sources.keys()]);
    const paths = [...sources.keys()].filter((path) => filters.get(path) === "lfs");
    for (const path of paths) {
      await execute("sh", ["-c", 'cat "$1" >"$2"', "sh", sources.get(path) as string, join(this.folder, path)]);
      // Git reads a file again that is as new as the index.
      lutimesSync(join(this.folder, path), LONG_AGO, LONG_AGO);
    }
    // So that the index takes each file for its pointer.
    const clean = "filter.lfs.clean=git cat-file blob HEAD:%f";
    await this.git(["-c", clean, "update-index", "-z", "--stdin"], paths.map((path) => `${path}\0`).join(""));
  }

  #inGit(name: string): string {
    return join(this.folder, ".git", name);
  }
}

function isSubmodule(entry: string | undefined): entry is string {
  return entry?.startsWith(MODES.submodule) === true;
}

function lfsObjectOf(file: string): string | undefined {
  const text = lstatSync(file).size < MAX_POINTER_BYTES ? readFileSync(file, "utf8") : "";
  return isLfsPointer(text) ? /^oid sha256:(\w+)$/m.exec(text)?.[1] : undefined;
}

function settings(format: string): string {
  return `[core]
  repositoryformatversion = 1
[extensions]
  objectformat = ${format}
[gc]
  auto = 0
[user]
  name = PatchDIFF
  email = noreply@patchdiff.invalid
`;
}
