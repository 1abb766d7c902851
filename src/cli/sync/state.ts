import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { sha256 } from "../../core/text/hash.ts";
import { MAIN } from "../../core/tree/branch-names.ts";
import { OWN_FOLDER } from "../folder/names.ts";
import { makeOwnFolder, makePrivateFolder } from "../folder/own-folder.ts";
import { type Base, baseSchema } from "./model.ts";

const PUSHES_KEPT = 2000;

const savedState = z.object({
  format: z.literal(1),
  project: z.string(),
  /** The branch of the last exchange, or "main". */
  view: z.string().default(MAIN),
  files: baseSchema.extend({ view: z.string().default(MAIN) }).array(),
  /** Git's HEAD at the last exchange. Release 0.1.0 did not record it, which reads as a move. */
  head: z.string().optional(),
  /** The files that differed from their bases when HEAD was seen to have moved, and have not been pushed since. */
  maybe_gits: z.string().array().default([]),
  /** The latest changesets that this folder pushed. The key cannot tell them, since an agent may have the same one. */
  pushed: z.string().array().default([]),
  /** What stayed here under the ignore rules and attributes that pulls have changed since the last push. */
  was_hidden: z.string().array().default([]),
});

const intention = z.object({
  /** The target of the base that this one supersedes. */
  replaces: z.string().optional(),
  /** Its `target_file_id` is "" for a file that the service has yet to create. */
  base: baseSchema,
  /** What the write leaves behind, and so shows that it happened. */
  proof: z.union([z.object({ path: z.string(), rev: z.string() }), z.object({ path: z.string(), hash: z.string() })]),
});
/** A base that becomes true if the write that follows it goes through. */
export type Intention = z.infer<typeof intention>;

/**
 * What a checkout has seen of one project. It is tied to the tenant rather than to a URL,
 * which can change while the data stays, and stay while the data changes.
 *
 * Main and the branches share it, since a folder holds one tree. So a pull from another view exchanges one view's work
 * for the other's and keeps the folder's own changes, and a push sends only those.
 */
export class SyncState {
  /** Whether the folder has yet to exchange anything with the project. */
  readonly isNew: boolean;
  readonly pushed: Set<string>;
  /** A folder stands for all that is in it. */
  readonly wasHidden: Set<string>;
  readonly #root: string;
  readonly #project: string;
  readonly #view: string;
  readonly #stem: string;
  readonly #bases: Map<string, Base>;
  #head: string | undefined;
  #changedByGit: Set<string>;

  constructor(root: string, tenantId: string, project: string, view: string) {
    this.#root = root;
    this.#project = project;
    this.#view = view;
    this.#stem = stemOf(root, tenantId, project);
    const saved = existsSync(`${this.#stem}.json`) ? readState(`${this.#stem}.json`) : undefined;
    this.isNew = saved === undefined;
    this.pushed = new Set(saved?.pushed);
    this.wasHidden = new Set(saved?.was_hidden);
    this.#head = saved?.head;
    this.#changedByGit = new Set(saved?.maybe_gits);
    this.#bases = new Map(saved?.files.map((base) => [base.target_file_id, base]));
  }

  get bases(): Base[] {
    return [...this.#bases.values()];
  }

  replace(targetId: string | undefined, base: Base | undefined): void {
    if (targetId !== undefined) this.#bases.delete(targetId);
    if (base) this.#bases.set(base.target_file_id, this.#placed(base));
  }

  #placed(base: Base): Base {
    return { ...base, view: base.view ?? this.#view };
  }

  /**
   * `differing` are the files that differ from their bases. If HEAD has moved, git may have made them so. That is
   * remembered for each file, or a pull between a checkout and a push would hide the move.
   */
  noteHead(head: string | undefined, differing: string[]): void {
    const moved = !this.isNew && head !== undefined && head !== this.#head;
    this.#changedByGit = new Set(differing.filter((identity) => moved || this.#changedByGit.has(identity)));
    this.#head = head;
  }

  mayBeChangedByGit(identity: string): boolean {
    return this.#changedByGit.has(identity);
  }

  notePushed(identity: string): void {
    this.#changedByGit.delete(identity);
  }

  /** Call before the writes. Merging the same change again from a stale base could apply it twice. */
  announce(intentions: Intention[]): void {
    if (intentions.length === 0) return;
    makeStateFolder(this.#root);
    const lines = intentions.map((each) => `${JSON.stringify({ ...each, base: this.#placed(each.base) })}\n`);
    appendFileSync(`${this.#stem}.journal`, lines.join(""), { flush: true });
  }

  /** A line that a kill cut short announced a write that never began. */
  announced(): Intention[] {
    if (!existsSync(`${this.#stem}.journal`)) return [];
    const lines = readFileSync(`${this.#stem}.journal`, "utf8").split("\n");
    return lines.flatMap((line) => decodeJson(intention, line) ?? []);
  }

  save(): void {
    // A folder that has exchanged nothing does not start to follow the project.
    if (this.#bases.size === 0 && !existsSync(`${this.#stem}.json`)) return;
    this.follow();
  }

  /** Saves even an empty state, so that later runs find the project without being told. */
  follow(): void {
    makeStateFolder(this.#root);
    const draft = `${this.#stem}.new`;
    rmSync(draft, { force: true });
    const git = { head: this.#head, maybe_gits: [...this.#changedByGit] };
    const own = { pushed: [...this.pushed].slice(-PUSHES_KEPT), was_hidden: [...this.wasHidden] };
    const saved = { format: 1, project: this.#project, view: this.#view, files: this.bases, ...git, ...own };
    writeFileSync(draft, JSON.stringify(saved), { flush: true });
    renameSync(draft, `${this.#stem}.json`);
  }

  /** Call once what was announced is either saved or known not to have happened. */
  clearJournal(): void {
    rmSync(`${this.#stem}.journal`, { force: true });
  }
}

export function followedProjects(root: string, tenantId: string): string[] {
  const folder = stateFolder(root);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names
    .filter((name) => name.startsWith(digest(tenantId)) && name.endsWith(".json"))
    .map((name) => readState(join(folder, name)).project);
}

export function followedView(root: string, tenantId: string, project: string): string {
  const file = `${stemOf(root, tenantId, project)}.json`;
  return existsSync(file) ? readState(file).view : MAIN;
}

function stemOf(root: string, tenantId: string, project: string): string {
  return join(stateFolder(root), `${digest(tenantId)}-${digest(project)}`);
}

export function stateFolder(root: string): string {
  return join(root, OWN_FOLDER, "sync");
}

function makeStateFolder(root: string): string {
  makeOwnFolder(root);
  return makePrivateFolder(stateFolder(root));
}

function readState(file: string): z.infer<typeof savedState> {
  const state = decodeJson(savedState, readFileSync(file, "utf8"));
  if (state) return state;
  throw new Error(`${file} cannot be read. Delete it; the next run then compares the two sides afresh.`);
}

function digest(text: string): string {
  return sha256(text).slice(0, 16);
}
