import { isUtf8 } from "node:buffer";
import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { foldersAbove, isWithin, pathProblem } from "../../core/tree/paths.ts";
import { OWN_FOLDER } from "../remote/endpoint.ts";
import { showProgress } from "../terminal/output.ts";
import { type IgnoreRules, isIgnored, rootRules, rulesInside } from "./ignore-rules.ts";
import { inspectFile, unreadable, unusableFile } from "./local-file.ts";
import type { LocalFile } from "./model.ts";

export interface Scan {
  files: LocalFile[];
  /** What git ignores, or the key does not reach. A folder stands for all that is in it. */
  excluded: string[];
}

/** Whether a name is git's or ours, in any spelling that some file system takes for it. */
export function isReserved(name: string): boolean {
  const folded = name.replace(/\p{Default_Ignorable_Code_Point}|[. ]+$|:.*/gu, "").toLowerCase();
  return [".git", "git~1", OWN_FOLDER, "patchd~1"].includes(folded);
}

/**
 * Inspects the files under `prefix`, one at a time and never through a link.
 * Of the ignored ones it takes only those at or above a `known` path, which a pull must not trample.
 */
export function scanFolder(root: string, prefix: string, known: string[]): Scan {
  const wanted = new Set(known.flatMap((path) => [path, ...foldersAbove(path)]));
  const scan: Scan = { files: [], excluded: [] };

  /** `rules` is undefined inside an ignored folder. */
  function visit(entry: Dirent<Buffer>, parent: string, rules: IgnoreRules | undefined): void {
    const name = entry.name.toString();
    const path = parent + name;
    if (name === ".git" || name === OWN_FOLDER) return;
    const slash = entry.isDirectory() ? "/" : "";
    const ignored = !rules || isIgnored(rules, name + slash);
    const inReach = isWithin(path, prefix) || isWithin(prefix, path);
    if (rules && (ignored || !inReach)) scan.excluded.push(path + slash);
    if (!inReach || (ignored && !wanted.has(path))) return;

    const problem = nameProblem(entry.name, path);
    if (problem) scan.files.push(unusableFile(path, problem, ignored));
    else if (slash) walk(path, ignored ? undefined : rules, name);
    else if (scan.files.push(inspectFile(root, path, ignored)) % 100 === 0) {
      showProgress(`Reading the folder: ${scan.files.length} files`);
    }
  }

  function walk(path: string, outer: IgnoreRules | undefined, name: string): void {
    let entries: Dirent<Buffer>[];
    let rules: IgnoreRules | undefined;
    try {
      entries = entriesOf(join(root, path));
      rules = outer && rulesInside(outer, name, join(root, path));
    } catch (error) {
      scan.files.push(unusableFile(path, unreadable(error), !outer));
      return;
    }
    for (const entry of entries) visit(entry, `${path}/`, rules);
  }

  const rules = rootRules(root);
  for (const entry of entriesOf(root)) visit(entry, "", rules);
  return withHiddenFiles(scan, known);
}

function entriesOf(folder: string): Dirent<Buffer>[] {
  return readdirSync(folder, { withFileTypes: true, encoding: "buffer" }).sort((a, b) => a.name.compare(b.name));
}

function nameProblem(name: Buffer, path: string): string | undefined {
  if (!isUtf8(name)) return "its name is not UTF-8";
  if (isReserved(name.toString())) return "its name is reserved";
  return pathProblem(path)?.replace(/^The path (.*?)\. .*/, "its path $1");
}

/** A file behind a link or an unreadable folder has not been deleted; it just cannot be seen. */
function withHiddenFiles({ files, excluded }: Scan, known: string[]): Scan {
  const opaque = new Map(files.flatMap((file) => (file.problem ? [[file.path, file] as const] : [])));
  const hidden = [...new Set(known)].flatMap((path) => {
    const cover = foldersAbove(path).flatMap((folder) => opaque.get(folder) ?? [])[0];
    return cover ? [unusableFile(path, `behind ${cover.path}: ${cover.problem}`, cover.ignored)] : [];
  });
  return { files: [...files, ...hidden], excluded };
}
