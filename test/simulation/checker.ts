// The checker imports nothing from src/, so that a mistake there cannot also hide itself here.
import { isDeepStrictEqual } from "node:util";
import type { Json } from "../support/mcp-client.ts";
import { checkFile } from "./check-file.ts";
import { acknowledgement, type Effect, type Operation } from "./journal.ts";
import type { Stored, StoredTarget } from "./stored.ts";
import type { Report, Violation } from "./violation.ts";

/** The service's own verdict on each target that it replayed, by id. */
export type Replays = Record<string, Json>;

const EXPECTED_STATUSES = ["accepted", "ok", "saved", "rejected", "not_found", "outcome_unknown"];

/** Holds what is stored against what the clients asked for and were told. */
export function check(journal: Operation[], stored: Stored): Violation[] {
  const violations: Violation[] = [];
  const report: Report = (kind, detail) => void violations.push({ kind, detail });
  const operations = new Map(journal.map((operation) => [operation.name, operation]));
  const targets = Map.groupBy(stored.targets, ({ imported }) => imported.split("\n", 1)[0] as string);
  const changesets = Map.groupBy(stored.changesets, ({ by }) => by);

  for (const operation of journal) {
    checkReplies(operation, changesets.get(operation.name) ?? [], report);
    const undone = (operation.reverts ?? []).flatMap((name) => operations.get(name)?.effects ?? []);
    const counts = operation.effects.flatMap((effect) =>
      timesStored(operation, effect, undone, targets.get(effect.file) ?? []),
    );
    checkPresence(operation, counts, report);
  }
  for (const [file, copies] of targets) {
    for (const target of copies) checkFile(file, target, operations, report);
  }

  const live = stored.targets.filter(({ deleted }) => !deleted);
  for (const [path, holders] of Map.groupBy(live, ({ project, path, id }) => (project ? path : id))) {
    if (holders.length > 1) report("wrong place", `${holders.length} files are at ${path}`);
  }
  return violations;
}

export function checkReplays({ targets }: Stored, replays: Replays): Violation[] {
  return targets.flatMap(({ id, hash, deleted }): Violation[] => {
    const { status, reconstructed_hash, code } = replays[id] ?? {};
    if (deleted || (status === "success" && reconstructed_hash === hash)) return [];
    return [{ kind: "replay failed", detail: `${id}: ${code ?? status}` }];
  });
}

function checkReplies(operation: Operation, changesets: Stored["changesets"], report: Report) {
  const { name, kind, replies, reusesKey } = operation;
  for (const { status, code, failure_detail = "", changeset_id } of replies) {
    if (!EXPECTED_STATUSES.includes(status) || (reusesKey && code !== "request_key_conflict")) {
      report("unexpected reply", `${name} (${kind}) got ${status} ${code} ${failure_detail}`);
    }
    if (changeset_id && !changesets.some((row) => row.id === changeset_id && row.status === status)) {
      report("lost", `${name} (${kind}) was ${status} as changeset ${changeset_id}, which is not stored`);
    }
  }
  // A conflict is logged afresh each time, under no key.
  if (reusesKey) return;
  if (changesets.length > 1) report("repeated", `${name} (${kind}) has ${changesets.length} changesets`);

  // A deleted target gives not_found and binds no key, so a copy may yet land once the target is revived.
  const binding = replies.filter(({ status }) => status === "accepted" || status === "rejected");
  const [first, ...others] = binding.map(({ deduplicated: _, ...recorded }) => recorded);
  const originals = binding.filter(({ deduplicated }) => !deduplicated);
  if (originals.length > 1 || others.some((other) => !isDeepStrictEqual(other, first))) {
    const told = binding.map(({ status, code, changeset_id }) => `${code ?? status} as ${changeset_id}`);
    report("replies disagree", `${name} (${kind}) got ${told.join(", and ")}`);
  }
}

/** For each part of an effect (its creation, its edits, its change of place), how many times it is stored. */
function timesStored(operation: Operation, effect: Effect, undone: Effect[], copies: StoredTarget[]): number[] {
  if (effect.create) return [copies.length];
  const parts = [effect, ...undone.filter(({ file }) => file === effect.file)];
  const count = (rows: { by: string }[]) => rows.filter(({ by }) => by === operation.name).length;
  const counts = [];
  if (parts.some(({ edits }) => edits)) counts.push(count(copies.flatMap(({ steps }) => steps)));
  if (parts.some(({ create, move, deletes }) => create || move || deletes)) {
    counts.push(count(copies.flatMap(({ events }) => events)));
  }
  // A save has no key and changes no text, so a retry may leave further snapshots.
  const snapshotId = acknowledgement(operation)?.snapshot_id;
  if (snapshotId)
    counts.push(copies.flatMap(({ snapshots }) => snapshots).filter(({ id }) => id === snapshotId).length);
  return counts;
}

function checkPresence(operation: Operation, counts: number[], report: Report) {
  const { name, kind, replies } = operation;
  const detail = `${name} (${kind}) got ${replies[0].code ?? replies[0].status}; its parts are stored ${counts} times`;
  const present = counts.some((count) => count > 0);
  const refused = replies.every(({ status }) => status === "rejected" || status === "not_found");
  if (counts.some((count) => count > 1)) report("repeated", detail);
  if (present && counts.includes(0)) report("torn", detail);
  if (present && refused) report("refused but present", detail);
  if (!present && acknowledgement(operation)) report("lost", detail);
}
