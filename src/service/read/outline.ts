import * as z from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { syntaxErrorLine } from "../../core/symbols/symbols.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { outliner, sourceOf } from "../outlines.ts";
import type { Failure } from "../replies.ts";
import { jsonBytes, leadingItems, roomFor } from "../reply-size.ts";
import { describeSymbols, filterSymbols, type SymbolEntry } from "../symbol-list.ts";
import { type FileFailure, notText } from "../tree/entry-failure.ts";
import { type ViewRequest, type ViewResult, viewNameOf } from "../tree/view.ts";
import { openFiles } from "./open-files.ts";

const PAGE_BYTES = 32 * 1024;

export const outlineCursor = cursorOf(z.tuple([z.int().nonnegative(), z.int().nonnegative()]));

export interface OutlineRequest extends ViewRequest {
  paths: string[];
  query?: string;
  depth?: number;
  cursor?: [file: number, symbol: number];
}

/** The project tools address text by line, so offsets would only be noise. */
export type ListedSymbol = Omit<SymbolEntry, "scope_start" | "scope_end">;

export interface OutlinedFile {
  path: string;
  rev: string;
  has_syntax_errors?: boolean;
  syntax_error_line?: number;
  symbols: ListedSymbol[];
}

export interface OutlineResult extends ViewResult {
  files: (OutlinedFile | FileFailure)[];
  next_cursor: string | null;
}

export async function outlineFiles(caller: Caller, request: OutlineRequest): Promise<OutlineResult | Failure> {
  const [firstFile, firstSymbol] = request.cursor ?? [0, 0];
  const wanted = request.paths.map((path) => ({ path }));
  const opened = await openFiles(caller, viewNameOf(caller, request), wanted);
  if (!opened.ok) return opened.failure;
  const { open, fields } = opened;
  const outlineOf = outliner(caller);
  const files: OutlineResult["files"] = [];
  const reply = (next: OutlineRequest["cursor"]): OutlineResult => ({
    status: "ok",
    ...fields,
    files,
    next_cursor: next ? encodeCursor(next) : null,
  });

  for (const [index, path] of request.paths.entries()) {
    if (index < firstFile) continue;
    const bytesLeft = roomFor(caller, PAGE_BYTES) - jsonBytes(files);
    if (bytesLeft <= 0) return reply([index, 0]);
    const found = open(path);
    if (!found.ok) {
      files.push(found.failure);
      continue;
    }
    const { target } = found;
    const rev = formatRev(target.version, target.hash);
    const unfit = notText(target);
    if (unfit) {
      files.push({ ...unfit, rev });
      continue;
    }
    const outline = await outlineOf(sourceOf(target));
    if (!outline.ok) {
      files.push({ path, rev, code: outline.code, failure_detail: outline.detail });
      continue;
    }
    const skipped = index === firstFile ? firstSymbol : 0;
    const matching = filterSymbols(outline.symbols, request).slice(skipped);
    const symbols = leadingItems(byLine(describeSymbols(target.text, outline.symbols, matching)), bytesLeft);
    const syntax_error_line = syntaxErrorLine(target.text, outline);
    files.push({ path, rev, ...(syntax_error_line && { has_syntax_errors: true, syntax_error_line }), symbols });
    if (symbols.length < matching.length) return reply([index, skipped + symbols.length]);
  }
  return reply(undefined);
}

function* byLine(entries: Iterable<SymbolEntry>): Generator<ListedSymbol> {
  for (const { scope_start: _start, scope_end: _end, ...entry } of entries) yield entry;
}
