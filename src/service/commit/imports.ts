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

export function importSizeFailure(path: string, content: string): Failure | undefined {
  const bytes = utf8Length(canonicalText(content));
  if (bytes <= LIMITS.targetBytes) return undefined;
  const detail = `${JSON.stringify(path)} has ${bytes} bytes; a file may have ${LIMITS.targetBytes}. Split it.`;
  return invalidArgument(detail, "target_too_large");
}
