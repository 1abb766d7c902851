import { hash } from "node:crypto";
import type { Json } from "../support/mcp-client.ts";
import { acknowledgement, type Edit, type Effect, type Operation } from "./journal.ts";
import type { StoredTarget } from "./stored.ts";
import type { Report } from "./violation.ts";

/** One operation's dealings with the file in hand. */
type Part = { operation: Operation; effect: Effect };
type Parts = Map<string, Part>;

/**
 * Rebuilds one file from the journals, and compares each version with the log and with the replies.
 * The tables supply only the order, which the versions in the replies must confirm.
 */
export function checkFile(file: string, target: StoredTarget, operations: Map<string, Operation>, report: Report) {
  const parts: Parts = new Map();
  for (const operation of operations.values()) {
    const effect = operation.effects.find((each) => each.file === file);
    if (effect) parts.set(operation.name, { operation, effect });
  }
  const reportHere: Report = (kind, detail) => report(kind, `${file}: ${detail}`);
  const created = [...parts.values()].find(({ effect }) => effect.create)?.effect.create;
  if (!created) return reportHere("wrong text", "no client made this file");

  const versions = target.steps.map(({ version }) => version);
  const gap = versions.findIndex((version, index) => version !== index + 1);
  if (gap >= 0) reportHere("version gap", `version ${versions[gap]} follows ${gap}`);
  else if (versions.length !== target.version) {
    reportHere("version gap", `it is at version ${target.version}, but its log ends at ${versions.length}`);
  }
  checkSplices(target, reportHere);
  checkPlace(target, created.path, parts, reportHere);
  const hashes = checkTexts(target, created.text, parts, reportHere);
  if (hashes) checkClaims(target, hashes, parts, reportHere);
}

/** Gives the hash of every version, unless one is wrong. */
function checkTexts(target: StoredTarget, imported: string, parts: Parts, report: Report): string[] | undefined {
  const lines = imported.split("\n");
  const hashes = [hash("sha256", imported)];
  for (const [index, step] of target.steps.entries()) {
    const part = parts.get(step.by);
    const undone = target.steps.slice(0, index).filter(({ by }) => part?.operation.reverts?.includes(by));
    const undoes = undone.flatMap(({ by }) => parts.get(by)?.effect.edits ?? []).reverse();
    const applied =
      undoes.every((edit) => undo(lines, edit)) && (part?.effect.edits ?? []).every((e) => redo(lines, e));
    hashes.push(hash("sha256", lines.join("\n")));
    if (!part || !applied || hashes.at(-1) !== step.hash) {
      report("wrong text", `version ${step.version} is not what ${step.by} (${part?.operation.kind}) should leave`);
      return undefined;
    }
  }
  if (lines.join("\n") !== target.text || hashes.at(-1) !== target.hash) {
    report("wrong text", "its current text or hash is not what its edits should leave");
  }
  return hashes;
}

function redo(lines: string[], edit: Edit): boolean {
  const at = lines.indexOf("above" in edit ? edit.above : edit.replaces);
  if (at >= 0) lines.splice(at, "above" in edit ? 0 : 1, edit.line);
  return at >= 0;
}

function undo(lines: string[], edit: Edit): boolean {
  const at = lines.indexOf(edit.line);
  if (at >= 0) lines.splice(at, 1, ...("above" in edit ? [] : [edit.replaces]));
  return at >= 0;
}

function checkClaims(target: StoredTarget, hashes: string[], parts: Parts, report: Report) {
  for (const { operation, effect } of parts.values()) {
    const reply = acknowledgement(operation);
    if (!reply) continue;
    const claims = claimedVersions(reply).filter(([version, start]) => hashes[version]?.startsWith(start));
    const step = target.steps.find(({ by }) => by === operation.name);
    const claim = claims.find(([version]) => !step || version === step.version);
    if (!claim) report("wrong reply", `${operation.name} was told of a version that it did not make`);
    else if (!keepsGuard(effect, claim[0], hashes)) {
      const asked = `${operation.name} (${operation.kind}) was for version ${effect.guard}`;
      report("guard ignored", `${asked}, and left version ${claim[0]}`);
    }
  }
  for (const { version, hash: stored } of target.snapshots) {
    if (hashes[version] !== stored) report("wrong text", `a snapshot differs from version ${version}`);
  }
}

/** A delete guards the text alone, which a revert may have brought back. */
function keepsGuard({ guard, edits, deletes }: Effect, left: number, hashes: string[]): boolean {
  if (guard === undefined) return true;
  return deletes ? hashes[left] === hashes[guard] : left === guard + (edits ? 1 : 0);
}

/** The version, and the hash or its start, of each file in a reply. */
function claimedVersions(reply: Json): [version: number, hash: string][] {
  if (!reply.files) return [[reply.after_version ?? reply.version, reply.after_hash ?? reply.current_hash]];
  return reply.files.map(({ rev }: Json) => [Number.parseInt(rev, 10), rev.split("-")[1]]);
}

function checkPlace(target: StoredTarget, firstPath: string, parts: Parts, report: Report) {
  let [path, deleted] = [firstPath, false];
  for (const { by } of target.events) {
    const undone = parts.get(by)?.operation.reverts?.[0];
    const { create, move, deletes } = parts.get(undone ?? by)?.effect ?? {};
    const [from, to] = !move ? [path, path] : undone ? [move.to, move.from] : [move.from, move.to];
    const revives = Boolean(undone && deletes);
    // A revert may move a file that has since been deleted.
    const possible = from === path && (deleted === revives || Boolean(undone && move));
    if (!possible) return report("wrong place", `${by} cannot apply to a ${deleted ? "deleted " : ""}file at ${path}`);
    path = to;
    if (create || deletes) deleted = !revives;
  }
  if (path !== target.path || deleted !== target.deleted) {
    report("wrong place", `it should be ${deleted ? "deleted" : "live"} at ${path}`);
  }
}

/** Old versions, rebase and revert rest on the stored splices, of deleted targets too. */
function checkSplices({ imported, steps }: StoredTarget, report: Report) {
  let text = imported;
  for (const { version, hash: expected, splices } of steps) {
    for (const { at, removed, inserted } of splices.toReversed()) {
      text = text.slice(0, at) + inserted + text.slice(at + removed.length);
    }
    if (hash("sha256", text) !== expected) return report("replay failed", `its splices miss version ${version}`);
  }
}
