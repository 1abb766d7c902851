export type LineEnding = "lf" | "crlf" | "cr";
export type LineEndings = LineEnding | "none" | "mixed";

export interface EndingStyle {
  line_endings: LineEndings;
  /** What an export writes: the only ending, or the commonest of several. */
  export_ending: LineEnding;
}

export const BOM = "\uFEFF";

const ENDING_TEXT: Record<LineEnding, string> = { lf: "\n", crlf: "\r\n", cr: "\r" };

/** Where a text's content starts: after its BOM, if it has one. */
export function bomLength(text: string): number {
  return text[0] === BOM ? 1 : 0;
}

/** The form in which all text is matched, hashed and stored. */
export function canonicalText(raw: string): string {
  return raw.includes("\r") ? raw.replace(/\r\n?/g, "\n") : raw;
}

export function detectEndingStyle(raw: string): EndingStyle {
  const counts: Record<LineEnding, number> = { lf: 0, crlf: 0, cr: 0 };
  for (let at = 0; at < raw.length; at++) {
    const char = raw[at];
    if (char === "\n") counts[raw[at - 1] === "\r" ? "crlf" : "lf"]++;
    else if (char === "\r" && raw[at + 1] !== "\n") counts.cr++;
  }
  const used = (["lf", "crlf", "cr"] as const).filter((ending) => counts[ending] > 0);
  const [commonest] = used.sort((a, b) => counts[b] - counts[a]);
  if (commonest === undefined) return { line_endings: "none", export_ending: "lf" };
  return { line_endings: used.length > 1 ? "mixed" : commonest, export_ending: commonest };
}

export function withLineEnding(text: string, ending: LineEnding): string {
  return ending === "lf" ? text : text.replaceAll("\n", ENDING_TEXT[ending]);
}
