// All that is written here goes into commit ids. Any change to it rewrites the history that people have fetched.

import { canonicalText, detectEndingStyle, withLineEnding } from "../../core/text/canonical.ts";
import { foldersAbove } from "../../core/tree/paths.ts";
import type { GitChange, GitEntry } from "../../core/wire/git.ts";
import type { Version } from "../../core/wire/v1.ts";
import { keepingEndings } from "../folder/endings.ts";
import { MAX_RAW_BYTES } from "../folder/local-file.ts";
import { MODES } from "../git/modes.ts";
import type { Importer } from "./importer.ts";
import { isFile, type TreeChange, type TreeEntry } from "./objects.ts";
import type { Report } from "./report.ts";
import { decodeEntry, pathProblemOf } from "./storable.ts";

const NO_ADDRESS = "noreply@patchdiff.invalid";
const NO_INTENT = "(intent erased or withheld)";

export interface Writing {
  importer: Importer;
  report: Report;
  prefix: string | null;
  textOf(version: Version): Promise<string>;
}

/** For an update: main's commit at the new base, and how its tree differs from the old base's. */
export interface Incoming {
  commit: string;
  changes: TreeChange[];
}

/** What a tree has at a path. */
interface Found extends TreeEntry {
  /** Whether the service could hold it. If not, no changeset knows of it, and none may replace it. */
  isText: boolean;
  mixed: boolean;
}

/** Writes a changeset as a commit on top of its parent's tree, so that all which the service lacks stays. */
export async function writeCommit(
  writing: Writing,
  entry: GitEntry,
  parent: string | undefined,
  incoming?: Incoming,
): Promise<string> {
  const { importer, report, prefix } = writing;
  const parents = new Set([parent, incoming?.commit].filter((commit) => commit !== undefined));
  await importer.begin({ author: authorOf(entry), message: messageOf(entry), parents: [...parents] });

  // Looked up before the first change, since asking about a changed folder would store a tree that nothing uses.
  const tree = new Map<string, Found | undefined>();
  const paths = entry.changes.flatMap(({ from, to }) =>
    [from ?? [], to ? [...foldersAbove(to.path), to.path] : []].flat(),
  );
  for (const path of new Set(paths)) tree.set(path, parent === undefined ? undefined : await find(writing, path));
  const carried = incoming ? await unstorableChanges(writing, incoming.changes) : [];

  const removed = new Set<string>();
  const sources = entry.changes.flatMap(({ from }) => (from !== null && tree.get(from)?.isText ? [from] : []));
  for (const path of [...carried.flatMap(({ name, before }) => (before ? [name] : [])), ...sources]) {
    await importer.remove(path);
    removed.add(path.toString());
  }
  const left = (path: string): Found | undefined => (removed.has(path) ? undefined : tree.get(path));

  for (const change of entry.changes) {
    const { to } = change;
    if (!to) continue;
    const problem = pathProblemOf(Buffer.from(to.path), prefix) ?? (await obstacleAt(importer, to.path, left));
    if (problem) report.skip(to.path, problem);
    else {
      const old = change.from === null ? undefined : tree.get(change.from);
      const text = await withEndings(writing, { ...change, to }, old, incoming?.commit);
      await importer.write(to.path, to.executable ? MODES.executable : MODES.file, text);
    }
  }
  for (const { name, after } of carried) {
    if (after && (await isFree(importer, name))) await importer.place(name, after);
  }
  return importer.end();
}

function authorOf({ git_author, key_name, time }: GitEntry): string {
  // Git has no way to quote these two.
  const name = key_name.replaceAll("<", "‹").replaceAll(">", "›");
  return `${git_author ?? `${name} <${NO_ADDRESS}>`} ${time} +0000`;
}

function messageOf({ intent, changeset_id }: GitEntry): string {
  return `${intent?.trim() || NO_INTENT}\n\nPatchDIFF-Changeset: ${changeset_id}\n`;
}

async function rawText(importer: Importer, entry: TreeEntry | undefined): Promise<string | undefined> {
  if (!entry || !isFile(entry)) return undefined;
  const decoded = decodeEntry(entry, await importer.blob(entry.id, MAX_RAW_BYTES));
  return decoded.ok ? decoded.raw : undefined;
}

async function find({ importer, prefix }: Writing, path: string): Promise<Found | undefined> {
  const entry = await importer.entryAt(path);
  if (!entry) return undefined;
  const raw = pathProblemOf(Buffer.from(path), prefix) ? undefined : await rawText(importer, entry);
  return { ...entry, isText: raw !== undefined, mixed: detectEndingStyle(raw ?? "").line_endings === "mixed" };
}

/** Main's changes to what the service lacks, where the branch has made none of its own. */
async function unstorableChanges({ importer, prefix }: Writing, changes: TreeChange[]): Promise<TreeChange[]> {
  const carried: TreeChange[] = [];
  for (const { name, before, after } of changes) {
    const isUnstorable = async (entry: TreeEntry | undefined): Promise<boolean> =>
      entry !== undefined &&
      (pathProblemOf(name, prefix) !== undefined || (await rawText(importer, entry)) === undefined);
    const [goes, comes] = [await isUnstorable(before), await isUnstorable(after)];
    if (!goes && !comes) continue;
    const own = await importer.entryAt(name);
    if (goes && own?.id !== before?.id) continue;
    carried.push({ name, before: goes ? before : undefined, after: comes ? after : undefined });
  }
  return carried;
}

async function obstacleAt(
  importer: Importer,
  path: string,
  left: (path: string) => Found | undefined,
): Promise<string | undefined> {
  const here = left(path);
  const isTaken = here?.mode === MODES.folder ? await importer.entryAt(path) : here && !here.isText;
  const obstacle = isTaken
    ? path
    : foldersAbove(path).find((each) => (left(each)?.mode ?? MODES.folder) !== MODES.folder);
  return obstacle && `git has ${obstacle} there, which the service does not hold. Have an agent move its file`;
}

async function isFree(importer: Importer, name: Buffer): Promise<boolean> {
  for (const folder of foldersAbove(name.toString("latin1"))) {
    const entry = await importer.entryAt(Buffer.from(folder, "latin1"));
    if (entry && entry.mode !== MODES.folder) return false;
  }
  return (await importer.entryAt(name)) === undefined;
}

/** The service keeps one ending for each file. Where git has several, each line keeps its own. */
async function withEndings(
  { importer, textOf }: Writing,
  { to, endings_changed }: GitChange & { to: NonNullable<GitChange["to"]> },
  old: Found | undefined,
  main: string | undefined,
): Promise<string> {
  const text = await textOf(to);
  if (main !== undefined && to.line_endings === "mixed") {
    const onMain = await rawText(importer, await importer.entryAt(to.path, main));
    if (onMain !== undefined && canonicalText(onMain) === text) return onMain;
  }
  const raw =
    old?.mixed && (to.line_endings === "mixed" || !endings_changed) ? await rawText(importer, old) : undefined;
  return raw === undefined ? withLineEnding(text, to.export_ending) : keepingEndings(raw, text, to.export_ending);
}
