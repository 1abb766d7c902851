import type { Warning } from "../../../core/diagnose/warnings.ts";
import type { Outline } from "../../../core/symbols/symbols.ts";
import { syntaxRegression } from "../../../core/symbols/syntax.ts";
import { lineCounter, lineEnd, lineStart } from "../../../core/text/lines.ts";
import { advanceCodePoints } from "../../../core/text/offsets.ts";
import type { Target } from "../../commit/state.ts";
import type { PlannedWrite } from "../../commit/writes.ts";
import { type Outliner, sourceOf } from "../../outlines.ts";
import type { EntryFailure } from "../entry-failure.ts";

const QUOTED_CHARS = 100;

/** Refuses a new text that breaks a file which parsed. `target` is undefined for a new file, which only warns. */
export async function checkSyntax(
  target: Target | undefined,
  { path, text, hash }: PlannedWrite,
  outline: Outliner,
): Promise<EntryFailure | Warning[]> {
  if (text === undefined || hash === undefined) return [];
  const after = await outline({ path, contentType: target?.contentType ?? "", text, hash });
  if (!after.ok) return unchecked(after);
  if (!target) {
    if (after.syntaxErrorAt === null) return [];
    const detail = `The new file seems to have a syntax error on line ${lineCounter(text)(after.syntaxErrorAt)}.`;
    return [{ code: "syntax_broken", detail, change_id: null }];
  }
  // A clean result needs no second parse to say whether the old text was clean too.
  if ((after.syntaxErrorAt ?? after.extensionAt ?? null) === null) return [];
  const before = await outline(sourceOf(target));
  if (!before.ok) return unchecked(before);
  const at = syntaxRegression(before, after);
  if (at === undefined) return [];

  const line = lineCounter(text)(at);
  const start = Math.max(lineStart(text, at), advanceCodePoints(text, at, -QUOTED_CHARS));
  const end = Math.min(lineEnd(text, at), advanceCodePoints(text, at, QUOTED_CHARS));
  const cause = after.syntaxErrorAt === null ? "would no longer be strict JSON" : "would no longer parse";
  const failure_detail = `The file ${cause}, at line ${line} of the result. Correct the edit or, if the parser is wrong, set allow_syntax_errors on this file.`;
  return { path: target.placement.path, code: "syntax_broken", failure_detail, line, text: text.slice(start, end) };
}

function unchecked(outline: Outline & { ok: false }): Warning[] {
  if (outline.code === "UNSUPPORTED_LANGUAGE") return [];
  return [
    {
      code: "syntax_unchecked",
      detail: "This file is past the parser's limits, so its syntax was not checked.",
      change_id: null,
    },
  ];
}
