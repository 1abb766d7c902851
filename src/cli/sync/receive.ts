import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withLineEnding } from "../../core/text/canonical.ts";
import { showProgress } from "../terminal/output.ts";
import { keepingEndings } from "./merge-text.ts";
import { type Base, type LocalFile, type Notice, type Snapshot, sameSnapshot, snapshotOf } from "./model.ts";
import type { Plan } from "./plan.ts";
import type { Session } from "./session.ts";
import { type Intention, makeStateFolder } from "./state.ts";
import { type Step, type Texts, withTexts } from "./texts.ts";
import { expectUnchanged, makeRoom, moveFile, removeFile, stageFile } from "./worktree.ts";

interface Arrival {
  step: Step;
  path: string;
  /** Where the local file is now, if there is one. */
  source: LocalFile | undefined;
  /** Undefined if the file only moves. */
  draft: string | undefined;
}

/** The bytes that a pull leaves in the file. */
export function contentAfter({ local }: Step, { ending }: Snapshot, texts: Texts): string {
  const staysMixed = local?.mixed && local.ending === ending;
  return staysMixed ? keepingEndings(texts.raw, texts.result, ending) : withLineEnding(texts.result, ending);
}

/** Applies the plan to the folder, and gives the files that found no room. All is downloaded before any changes. */
export async function receive(session: Session, plan: Plan, landed: (steps: Step[]) => void): Promise<Notice[]> {
  const { root, state } = session;
  const advance = (step: Step): void => state.replace(step.base?.target_file_id, baseAfter(step));
  plan.agreements.forEach(advance);
  if (plan.changes.length === 0) return [];
  const done = (step: Step): void => {
    advance(step);
    landed([step]);
  };

  mkdirSync(root, { recursive: true });
  const staging = join(makeStateFolder(root), "staging");
  rmSync(staging, { recursive: true, force: true });
  mkdirSync(staging);
  try {
    const arrivals = await stage(session, plan.changes, staging);
    state.follow();
    state.announce(plan.changes.flatMap(intentionOf));
    for (const step of plan.changes) {
      if (step.result || !step.local) continue;
      removeFile(root, step.local);
      done(step);
    }
    return placeAll(root, arrivals, done);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function baseAfter({ remote, evicted }: Step): Base | undefined {
  if (!remote || evicted) return undefined;
  return { ...snapshotOf(remote), target_file_id: remote.target_file_id, rev: remote.rev };
}

/** Only a new text proves anything. Moves, deletions and attributes are harmless to plan twice. */
function intentionOf(step: Step): Intention[] {
  const [base, { local, result }] = [baseAfter(step), step];
  if (!base || !result || result.hash === local?.hash) return [];
  return [{ replaces: step.base?.target_file_id, base, proof: { path: result.path, hash: result.hash } }];
}

async function stage(session: Session, changes: Step[], staging: string): Promise<Arrival[]> {
  const steps = changes.filter(({ result }) => result);
  const arrivals: Arrival[] = [];
  for await (const batch of withTexts(session, steps)) {
    for (const [step, texts] of batch) {
      const { local, result } = step;
      if (!result) continue;
      const onlyMoves = local && sameSnapshot({ ...local, path: result.path }, result);
      const replaced = local && expectUnchanged(session.root, local);
      const draft = onlyMoves
        ? undefined
        : stageFile(staging, contentAfter(step, result, texts), result.executable, replaced);
      arrivals.push({ step, path: result.path, source: local, draft });
    }
    showProgress(`Pulling: ${arrivals.length} of ${steps.length} files`);
  }
  return arrivals;
}

/** A move may have to wait for another to free its path, and those in a ring for one of them to step aside. */
function placeAll(root: string, arrivals: Arrival[], done: (step: Step) => void): Notice[] {
  const obstacles = new Map<Arrival, string>();
  const sweep = (waiting: Arrival[]): Arrival[] => {
    const left = waiting.filter((arrival) => {
      const obstacle = place(root, arrival);
      if (obstacle) obstacles.set(arrival, obstacle);
      else done(arrival.step);
      return obstacle;
    });
    return left.length > 0 && left.length < waiting.length ? sweep(left) : left;
  };

  let blocked = sweep(arrivals);
  try {
    for (const arrival of blocked) {
      // In plain sight, where a kill cannot lose it.
      if (arrival.source) relocate(root, arrival, arrival.source, `patchdiff-moving-${randomUUID()}`);
    }
    blocked = sweep(blocked);
  } finally {
    for (const arrival of blocked) {
      const [{ source }, home] = [arrival, arrival.step.local?.path];
      if (source && home && source.path !== home && !makeRoom(root, home)) relocate(root, arrival, source, home);
    }
  }
  return blocked.map((arrival) => ({
    path: arrival.path,
    reason: `${obstacles.get(arrival)} is in the way here; move it away`,
  }));
}

function relocate(root: string, arrival: Arrival, source: LocalFile, path: string): void {
  moveFile(root, source.path, path);
  arrival.source = { ...source, path };
}

/** Puts a file in place, or names what is in the way. At no moment is a local file's text only in the staging folder. */
function place(root: string, arrival: Arrival): string | undefined {
  const { path, source, draft } = arrival;
  if (source) expectUnchanged(root, source);
  if (source?.path !== path) {
    const obstacle = makeRoom(root, path);
    if (obstacle) return obstacle;
    if (source) moveFile(root, source.path, path);
  }
  if (draft) renameSync(draft, join(root, path));
  arrival.source = undefined;
  return undefined;
}
