import { LIMITS } from "../../core/limits.ts";
import { branchNameProblem, MAIN } from "../../core/tree/branch-names.ts";
import type { GitBranch } from "../../core/wire/git.ts";
import { inBatches } from "../remote/transfer.ts";
import { hasCode, Refusal } from "../terminal/errors.ts";
import { type Destination, entriesOf, type SizedEntry } from "./entries.ts";
import { lastMainIn, type Point, type RemoteState, readRemote } from "./history.ts";
import { firstParentsSince, gitLine, intentOf, isAncestor } from "./objects.ts";
import type { Report } from "./report.ts";
import type { GitService, Line } from "./service.ts";

/** A lost race is final if it moved the tip. One that did not, as outside a key's folder, is run again. */
const ATTEMPTS = 5;
/** Git knows these words, and adds its own advice. */
const FETCH_FIRST = "fetch first";

export interface Pushing {
  service: GitService;
  report: Report;
  dryRun: boolean;
}

/** An empty `source` deletes. */
export interface RefUpdate {
  source: string;
  ref: string;
  forced: boolean;
}

/** Where the next changeset goes: after a position, or on a new branch from one of main. */
type Guard = { expected_position: number } | { opens_at: number };

/** Throws a Refusal if the ref stays as it is, or gets only some of the commits. */
export async function pushRef(pushing: Pushing, update: RefUpdate, listed: RemoteState): Promise<void> {
  const name = branchOf(pushing, update);
  const commit = update.source && gitLine(["rev-parse", "--verify", "--end-of-options", `${update.source}^{commit}`]);
  let state = listed;
  for (let attempt = 1; ; attempt++) {
    try {
      // Force covers only what git was shown.
      const forced = update.forced && attempt === 1;
      if (commit) return await pushCommit(pushing, state, name, commit, forced);
      return await discard(pushing, name, state);
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      if (attempt === ATTEMPTS || !commit) refuse(FETCH_FIRST);
    }
    state = await readRemote(pushing.service, pushing.report);
  }
}

function refuse(failure_detail: string): never {
  throw new Refusal({ code: "push_refused", failure_detail });
}

function branchOf({ service }: Pushing, { ref }: RefUpdate): string {
  const [, name] = ref.match(/^refs\/heads\/(.+)/s) ?? [];
  if (name === undefined) refuse("the service holds only branches");
  const { branches_only, name: keyName } = service.project.scope;
  if (name === MAIN && branches_only) refuse(`this key writes only branches. Push HEAD:refs/heads/${keyName}`);
  const problem = name === MAIN ? undefined : branchNameProblem(name);
  return problem ? refuse(`the name ${problem}. Push to another`) : name;
}

async function discard({ service, dryRun }: Pushing, name: string, { branches }: RemoteState): Promise<void> {
  if (name === MAIN) refuse("main cannot be deleted");
  const branch = branches.find((each) => each.name === name);
  if (branch && !dryRun) await service.discard(branch);
}

async function pushCommit(
  pushing: Pushing,
  state: RemoteState,
  name: string,
  commit: string,
  forced: boolean,
): Promise<void> {
  const { service, report, dryRun } = pushing;
  const tip = state.tips.get(name);
  if (tip === commit) return;
  const follows = tip === undefined || isAncestor(tip, commit);
  if (!follows && !forced) refuse(FETCH_FIRST);
  if (name === MAIN) {
    if (!follows) refuse("main cannot be forced, since that would undo others' work. Pull, then push");
    if (dryRun) return;
    const transfer = new Transfer(pushing, name, { expected_position: state.main.position });
    await transfer.load(undefined, state.main.tip);
    return transfer.send(tip, commit);
  }

  const mainTip = { position: state.main.tip, commit: state.tips.get(MAIN) };
  const base = await lastMainIn(service, report, commit, mainTip);
  const branch = state.branches.find((each) => each.name === name);
  if (branch && follows) return dryRun ? undefined : extend(pushing, branch, tip, commit, base);

  // As a difference from any other tree, the branch would undo the work of main that it lacks.
  if (!base) refuse("it has no commit of the project's main. Merge that, or rebase on it, and push again");
  if (base.commit === undefined && !service.project.scope.branches_only) {
    refuse("the project has no main to branch from. Push HEAD:refs/heads/main first");
  }
  if (dryRun) return;
  if (branch) await service.discard(branch);
  const transfer = new Transfer(pushing, name, { opens_at: base.position });
  await transfer.loadBase(base.position);
  return transfer.send(base.commit, commit);
}

async function extend(
  pushing: Pushing,
  branch: GitBranch,
  tip: string | undefined,
  commit: string,
  base?: Point,
): Promise<void> {
  const transfer = new Transfer(pushing, branch.name, { expected_position: branch.position });
  await transfer.load(branch, branch.tip);
  if (base?.commit === undefined || base.position <= branch.base_position) return transfer.send(tip, commit);
  return transfer.send(tip, commit, { branch, position: base.position, commit: base.commit });
}

/** A later main than a branch's base, which the commits being pushed have merged. */
interface NewBase {
  branch: GitBranch;
  position: number;
  commit: string;
}

/** The changesets of one push. Each is guarded by the position of the one before, so none lands on unseen work. */
class Transfer {
  readonly #destination: Destination;
  readonly #name: string;
  #guard: Guard;

  constructor({ service, report }: Pushing, name: string, guard: Guard) {
    this.#destination = { service, report, files: new Map(), unsettled: new Set() };
    this.#name = name;
    this.#guard = guard;
  }

  get #position(): number {
    return "opens_at" in this.#guard ? this.#guard.opens_at : this.#guard.expected_position;
  }

  /** Lists the line's files, and those that have changed since the position `settled`. */
  async load(line: Line, settled: number): Promise<void> {
    const { service, unsettled } = this.#destination;
    await this.#list({ branch: this.#name });
    for await (const entries of service.log(line, settled, this.#position)) {
      for (const { from, to } of entries.flatMap(({ changes }) => changes)) {
        if (from !== null) unsettled.add(from);
        if (to) unsettled.add(to.path);
      }
    }
  }

  loadBase(at: number): Promise<void> {
    return this.#list({ branch: MAIN, at: String(at) });
  }

  async #list(view: Record<string, string>): Promise<void> {
    const files = this.#position === 0 ? [] : await this.#destination.service.project.filesIfAny(view);
    this.#destination.files = new Map(files.map((file) => [file.path, file]));
  }

  /** Older first parents lack the tip's work, and as changesets would undo it. */
  async send(tip: string | undefined, last: string, newBase?: NewBase): Promise<void> {
    const { report } = this.#destination;
    const commits = tip === undefined || tip === last ? [last] : firstParentsSince(tip, last);
    const merging = newBase && commits.find((commit) => isAncestor(newBase.commit, commit));
    const title = commits.length === 1 ? "Sending files" : "Sending commits";
    let total = commits.length;
    for (const [index, commit] of commits.entries()) {
      if (newBase && commit === merging) await this.#moveBase(newBase, commit);
      await this.#sendCommit(commits[index - 1] ?? tip, commit, (done, files) => {
        if (commits.length === 1) total = files;
        report.progress(title, commits.length === 1 ? done : index, total);
      });
    }
    report.progress(title, total, total);
  }

  /** Otherwise main's work would count as the branch's own, and a conflict settled in git would come back. */
  async #moveBase({ branch, position }: NewBase, commit: string): Promise<void> {
    const before = this.#position;
    await this.#write({ commit, part: true, intent: intentOf(commit), update_to: position });
    await this.load(branch, before);
  }

  async #sendCommit(
    previous: string | undefined,
    commit: string,
    progress: (done: number, total: number) => void,
  ): Promise<void> {
    const intent = intentOf(commit);
    const write = (batch: SizedEntry[], part: boolean): Promise<void> =>
      this.#write({ commit, part, intent, files: batch.map(({ entry }) => entry) });
    // The last batch is held back, since only the end shows that it is the last.
    let held: SizedEntry[] = [];
    let count = 0;
    for await (const entries of entriesOf(this.#destination, previous, commit, progress)) {
      count += entries.length;
      if (this.#name !== MAIN && count > LIMITS.branchFiles) {
        refuse(
          `a branch may change ${LIMITS.branchFiles} files, and ${commit.slice(0, 12)} changes more. Push it to main`,
        );
      }
      const batches = inBatches([...held, ...entries], ({ bytes }) => bytes);
      held = batches.pop() ?? [];
      for (const batch of batches) await write(batch, true);
    }
    await write(held, false);
  }

  async #write(changeset: object): Promise<void> {
    const position = await this.#destination.service.push({ ...changeset, branch: this.#name, ...this.#guard });
    this.#guard = { expected_position: position };
  }
}
