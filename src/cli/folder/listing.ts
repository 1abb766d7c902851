import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { foldersAbove, isWithin } from "../../core/tree/paths.ts";
import type { Conversion, GitEntry, WorkTree } from "../git/work-tree.ts";
import { A_LINK, unreadable } from "./local-file.ts";
import { nameProblem, OWN_FOLDER } from "./names.ts";

export interface Listed {
  path: string;
  /** Why neither it nor anything in it can be stored. */
  problem?: string;
  /** Whether git accounts for it in a way that no pull may disturb. */
  isGits?: boolean;
  /** As git has it. */
  executable?: boolean;
}

/** Which of a folder's files count. */
export interface Listing {
  files: Listed[];
  /** A folder ends in "/", and stands for all that is in it. */
  ignored: string[];
  trustsModes: boolean;
  /** Of paths that are not listed, and need not exist. */
  ignoredAmong(paths: string[]): string[];
  conversions(paths: string[]): Map<string, Conversion>;
}

export function gitListing(root: string, tree: WorkTree): Listing {
  const isOurs = (path: string): boolean => path.split("/").includes(OWN_FOLDER);
  // A file in a merge conflict is listed once for each side.
  const files = new Map(tree.entries().map((entry) => [entry.name.toString("latin1"), listedByGit(root, entry)]));
  return {
    files: [...files.values()].filter(({ path }) => !isOurs(path)),
    ignored: tree.ignoredOnDisk().filter((path) => !isOurs(path)),
    trustsModes: tree.trustsModes(),
    ignoredAmong: (paths) => tree.ignoredAmong(paths),
    conversions: (paths) => tree.conversions(paths),
  };
}

function listedByGit(root: string, { name, kind, executable }: GitEntry): Listed {
  const path = name.toString();
  const onDisk = (): boolean => existsSync(join(root, path));
  if (kind === "repository") return { path, problem: "a submodule or another repository", isGits: true };
  if (kind === "sparse" && !onDisk()) return { path, problem: "outside the sparse checkout", isGits: true };
  // With `core.symlinks` off, git writes a link as a small text file.
  return { path, executable, problem: nameProblem(name) ?? (kind === "link" && onDisk() ? A_LINK : undefined) };
}

/** For a folder without git, by its `.gitignore` files. It follows no link, and stays on the way to `prefix`. */
export function plainListing(root: string, prefix: string): Listing {
  const rules = new IgnoreRules(root);
  const files: Listed[] = [];
  const ignored: string[] = [];

  function visit(entry: Dirent<Buffer>, parent: string): void {
    const name = entry.name.toString();
    const path = parent + name;
    if (name === ".git" || name === OWN_FOLDER) return;
    const slash = entry.isDirectory() ? "/" : "";
    const problem = nameProblem(Buffer.concat([Buffer.from(parent), entry.name]));
    if (!inReach(path, prefix) || rules.ignores(path + slash)) ignored.push(path + slash);
    else if (problem || !slash) files.push({ path, problem });
    else {
      try {
        for (const inner of entriesOf(join(root, path))) visit(inner, `${path}/`);
      } catch (error) {
        files.push({ path, problem: unreadable(error) });
      }
    }
  }

  if (existsSync(root)) for (const entry of entriesOf(root)) visit(entry, "");
  const isIgnored = (path: string): boolean =>
    [...foldersAbove(path).map((folder) => `${folder}/`), path].some((each) => rules.ignores(each));
  return {
    files,
    ignored,
    trustsModes: process.platform !== "win32",
    ignoredAmong: (paths) => paths.filter(isIgnored),
    conversions: () => new Map(),
  };
}

export function inReach(path: string, prefix: string): boolean {
  return isWithin(path, prefix) || isWithin(prefix, path);
}

function entriesOf(folder: string): Dirent<Buffer>[] {
  return readdirSync(folder, { withFileTypes: true, encoding: "buffer" }).sort((a, b) => a.name.compare(b.name));
}

/** The patterns of one `.gitignore`, and the folder that holds it: "" or "a/b/". */
interface Level {
  patterns: Ignore;
  folder: string;
}

class IgnoreRules {
  readonly #root: string;
  readonly #levels = new Map<string, Level[]>();

  constructor(root: string) {
    this.#root = root;
  }

  /** A folder's path ends in "/". No folder above the path may be ignored. */
  ignores(path: string): boolean {
    for (const { patterns, folder } of this.#levelsIn(parentOf(path))) {
      const { ignored, unignored } = patterns.test(path.slice(folder.length));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** Innermost first. */
  #levelsIn(folder: string): Level[] {
    const known = this.#levels.get(folder);
    if (known) return known;
    const outer = folder === "" ? [] : this.#levelsIn(parentOf(folder));
    for (const level of outer) {
      const way = folder.slice(level.folder.length);
      // An inner file has taken the folder back, so this one must stop ignoring all that is in it.
      if (level.patterns.ignores(way)) level.patterns.add(`!/${way.replace(/[\\*?[]/g, "\\$&")}`);
    }
    const levels = [...this.#read(folder), ...outer];
    this.#levels.set(folder, levels);
    return levels;
  }

  #read(folder: string): Level[] {
    const file = join(this.#root, folder, ".gitignore");
    if (!existsSync(file) || !statSync(file).isFile()) return [];
    const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(readFileSync(file, "utf8"));
    return [{ patterns, folder }];
  }
}

function parentOf(path: string): string {
  return path.replace(/[^/]+\/?$/, "");
}
