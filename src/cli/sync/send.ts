import { randomUUID } from "node:crypto";
import { formatRev, parseRev } from "../../core/change/rev.ts";
import { GUARD_CODES } from "../../core/edit/edit-failure.ts";
import type { Entry } from "../../core/edit/entry.ts";
import { BOM } from "../../core/text/canonical.ts";
import { hasCode } from "../remote/request.ts";
import { showProgress } from "../terminal/output.ts";
import { lineSplices } from "./merge-text.ts";
import { type Base, type RemoteFile, type Snapshot, StaleError, snapshotOf } from "./model.ts";
import type { Plan } from "./plan.ts";
import { confirm, listRemote, type Session } from "./session.ts";
import type { Intention } from "./state.ts";
import { type Step, type Texts, withTexts } from "./texts.ts";

/** Commits the plan in as few changesets as the limits allow, and reports each batch once it has landed. */
export async function send(
  session: Session,
  plan: Plan,
  intent: string,
  landed: (steps: Step[]) => void,
): Promise<void> {
  const { project, state } = session;
  await agree(session, plan.agreements);
  // Saved first, so that a run after a kill still knows the project.
  if (plan.changes.length > 0) state.follow();
  const creations: Intention[] = [];
  let sent = 0;
  for await (const batch of withTexts(session, plan.changes)) {
    showProgress(`Pushing: ${sent} of ${plan.changes.length} files`);
    const advances = batch.map(([step, texts]) => ({ step, base: baseAfter(step, texts) }));
    const intentions = advances.flatMap(({ step, base }) => intentionOf(step, base));
    state.announce(intentions);
    // Strict, because the merge is already made: the result must be the text that was announced.
    const files = batch.map(([step, texts]) => entryOf(step, texts));
    await project.call("commit", { intent, files, strict: true, client_request_id: randomUUID() }).catch((error) => {
      throw hasCode(error, ...GUARD_CODES) ? new StaleError(`The project keeps changing: ${error.message}`) : error;
    });
    for (const { step, base } of advances) if (step.remote) state.replace(step.base?.target_file_id, base);
    creations.push(...intentions.filter(({ base }) => base.target_file_id === ""));
    landed(batch.map(([step]) => step));
    sent += batch.length;
  }
  // A receipt does not give the ids of new targets.
  if (creations.length > 0) await confirm(project, state, creations, await listRemote(session), []);
}

async function agree(session: Session, steps: Step[]): Promise<void> {
  const { known = [], unknown = [] } = Object.groupBy(steps, (step) => (needsSplices(step) ? "unknown" : "known"));
  for (const step of known) session.state.replace(step.base?.target_file_id, baseAfter(step));
  for await (const batch of withTexts(session, unknown)) {
    for (const [step, texts] of batch) session.state.replace(step.base?.target_file_id, baseAfter(step, texts));
  }
}

/** Whether the local text is neither the old base nor the one that the service will hold. */
function needsSplices({ base, local, result }: Step): boolean {
  return local !== undefined && result !== undefined && local.hash !== result.hash && local.hash !== base?.hash;
}

function revAfter(remote: RemoteFile | undefined, { hash }: Snapshot): string {
  if (!remote) return formatRev(0, hash);
  return remote.hash === hash ? remote.rev : formatRev((parseRev(remote.rev)?.version ?? 0) + 1, hash);
}

/** The local file becomes the base, so what the service has beyond it is still there to pull. */
function baseAfter(step: Step, texts?: Texts): Base | undefined {
  const { base, local, remote, result, evicted } = step;
  if (!local || evicted) return undefined;
  if (!result || (local.hash !== result.hash && !needsSplices(step))) return base && { ...base, ...snapshotOf(local) };
  return {
    ...snapshotOf(local),
    target_file_id: remote?.target_file_id ?? "",
    rev: revAfter(remote, result),
    ...(texts && needsSplices(step) && { from_rev: lineSplices(texts.result, texts.local) }),
  };
}

/** Only a new rev proves anything. Moves, deletions and attributes are harmless to plan twice. */
function intentionOf({ base: old, remote, result }: Step, base: Base | undefined): Intention[] {
  if (!base || !result || result.hash === remote?.hash) return [];
  return [{ replaces: old?.target_file_id, base, proof: { path: result.path, rev: base.rev } }];
}

function entryOf({ remote, result }: Step, texts: Texts): Entry {
  const unchecked = { allow_syntax_errors: true };
  if (!remote) return { path: result?.path ?? "", content: texts.raw, executable: result?.executable, ...unchecked };
  const { path, rev } = remote;
  if (!result) return { path, rev, delete: true };
  return {
    path,
    rev,
    ...unchecked,
    ...(result.hash !== remote.hash && textChange(texts)),
    ...(result.path !== path && { move_to: result.path }),
    ...(result.ending !== remote.ending && { line_endings: result.ending }),
    ...(result.executable !== remote.executable && { [result.executable ? "executable" : "clear_executable"]: true }),
  };
}

/** `content` cannot remove a BOM, and beside a move an empty one counts as left out. */
function textChange({ remote, result }: Texts): Partial<Entry> {
  const dropsBom = remote.startsWith(BOM) && !result.startsWith(BOM);
  return dropsBom || result === "" ? { edits: [{ match: remote, replace: result }] } : { content: result };
}
