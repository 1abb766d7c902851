import { LIMITS } from "../limits.ts";
import { codePointLength, utf8Length } from "../text/offsets.ts";
import { canonicalHash } from "./canonical-json.ts";
import type { Guards } from "./guards.ts";
import { changeIdOf, type Edit, type Group, type Operation } from "./operations.ts";

export interface Envelope extends Guards {
  target_file_id: string;
  intent: string;
  parent_pdcp_log_id?: string;
}

export interface BatchPayload {
  observation_bundle_id: string;
  groups: Group[];
}

type Payload =
  { edits: Edit[] } | { operations: Operation[]; observation_id?: string } | { replacement: string } | BatchPayload;

/** A proposed transaction, as it was sent. The payload members of other forms are missing, not undefined. */
export type Submission = Envelope & Payload;

/** A refusal that is neither logged nor bound to the request key. */
export interface Refusal {
  code: string;
  detail: string;
}

/** Identifies a request, whatever its member order and null members. */
export function fingerprint(request: object): string {
  return canonicalHash(request);
}

export function checkSubmission(submission: Submission): Refusal | undefined {
  if ("replacement" in submission) return checkReplacement(submission.replacement);
  if ("groups" in submission) return checkGroups(submission.groups);
  const operations = "edits" in submission ? submission.edits : submission.operations;
  if (operations.length > LIMITS.operations) {
    const detail = `${operations.length} operations were sent; the limit is ${LIMITS.operations}. Send several transactions.`;
    return { code: "too_many_operations", detail };
  }
  return checkChangeIds(operations, "duplicate_change_id");
}

// The spec bounds the canonical text too, but that is never longer than the raw.
function checkReplacement(raw: string): Refusal | undefined {
  const { replacementBytes, replacementChars } = LIMITS;
  if (utf8Length(raw) <= replacementBytes && codePointLength(raw) <= replacementChars) return undefined;
  const detail = `A replacement may have ${replacementChars} code points and ${replacementBytes} bytes of UTF-8. Send edits instead.`;
  return { code: "replacement_too_large", detail };
}

function checkGroups(groups: Group[]): Refusal | undefined {
  const count = groups.reduce((sum, group) => sum + group.operations.length, 0);
  if (groups.length > LIMITS.batchGroups || count > LIMITS.batchOperations) {
    const detail = `A batch may have ${LIMITS.batchGroups} groups and ${LIMITS.batchOperations} operations; this has ${groups.length} and ${count}. Divide it.`;
    return { code: "BATCH_LIMIT_EXCEEDED", detail };
  }
  return groups.map((group) => checkChangeIds(group.operations, "INVALID_BATCH_REQUEST")).find(Boolean);
}

function checkChangeIds(operations: { change_id?: string }[], code: string): Refusal | undefined {
  const seen = new Set<string>();
  for (const id of operations.map(changeIdOf)) {
    if (seen.has(id)) {
      const detail = `Two operations have the change_id ${JSON.stringify(id)}. Give each its own, or leave them all out.`;
      return { code, detail };
    }
    seen.add(id);
  }
  return undefined;
}
