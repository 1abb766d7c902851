import type { Entry } from "../../core/edit/entry.ts";
import { LIMITS } from "../../core/limits.ts";
import { canonicalText, detectEndingStyle } from "../../core/text/canonical.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import type { Placement } from "../../core/tree/target.ts";
import { type Failure, invalidArgument } from "../replies.ts";

export interface NewFile {
  text: string;
  placement: Placement;
}

/** A new file's canonical text, and the line endings that an export gives back. */
export function newFile(path: string, content: string): NewFile {
  const placement = { path, deleted: false, executable: false, ...detectEndingStyle(content) };
  return { text: canonicalText(content), placement };
}

/** Refuses, before any of it is built, more new text for existing files than a Worker could hold. */
export function insertedSizeFailure(entries: Entry[]): Failure | undefined {
  const existing = entries.filter(({ rev }) => rev !== undefined);
  const sizes = existing.flatMap(({ content = "", edits = [] }) => [
    utf8Length(content),
    ...edits.map(
      (edit) =>
        utf8Length(edit.replace ?? edit.insert_before ?? edit.insert_after ?? edit.replace_symbol ?? "") *
        (edit.expected_count ?? 1),
    ),
  ]);
  const bytes = sizes.reduce((sum, size) => sum + size, 0);
  // One file that grows too large has a refusal of its own.
  if (existing.length < 2 || bytes <= LIMITS.insertedBytesPerCall) return undefined;
  const detail = `This commit writes ${bytes} bytes into existing files; one may write ${LIMITS.insertedBytesPerCall}. Split it.`;
  return invalidArgument(detail, "request_too_large");
}

export function importSizeFailure(path: string, content: string): Failure | undefined {
  const bytes = utf8Length(canonicalText(content));
  if (bytes <= LIMITS.targetBytes) return undefined;
  const detail = `${JSON.stringify(path)} has ${bytes} bytes; a file may have ${LIMITS.targetBytes}. Split it.`;
  return invalidArgument(detail, "target_too_large");
}
