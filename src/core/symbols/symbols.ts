import type { Range } from "../text/offsets.ts";

/** A named part of a text. Its range is the scope that an observation shows. */
export interface DocumentSymbol extends Range {
  name: string;
  kind: string;
  parent: string | null;
  signature: string;
  /** Of a sort that the first release did not list. It gives way to any other that a name fits, so names keep their meaning. */
  yields?: true;
  /** A YAML list item's dash. It is outside the scope, but goes wherever the item's lines go. */
  markerStart?: number;
  /** Where the comment attached above it starts; `markerStart` or else `start` if it has none. */
  commentStart: number;
}

export type EngineCode = "UNSUPPORTED_LANGUAGE" | "FILE_TOO_LARGE" | "PARSE_BUDGET_EXCEEDED";

/** What discovery made of one text. */
export type Outline =
  | {
      ok: true;
      language: string;
      /** In document order, containers first. */
      symbols: DocumentSymbol[];
      /** The offset of the first syntax error, or null if the text parses cleanly. */
      syntaxErrorAt: number | null;
      /** JSON only: the offset of the first comment or trailing comma, or null if it is strict. */
      extensionAt?: number | null;
    }
  | { ok: false; code: EngineCode; detail: string };

export const WHOLE_FILE = "<file>";
