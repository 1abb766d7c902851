import type { Caller } from "../caller.ts";
import { loadTarget } from "../commit/state.ts";
import { encodeCursor } from "../cursors.ts";
import { outliner, sourceOf } from "../outlines.ts";
import { failure, type Reply, targetNotFound } from "../replies.ts";
import { leadingItems } from "../reply-size.ts";
import { describeSymbols, filterSymbols, type SymbolFilter } from "../symbol-list.ts";
import { headingOf } from "./heading.ts";
import { present } from "./presentation.ts";

const CANDIDATES_PER_PAGE = 200;

export async function listCandidates(
  caller: Caller,
  id: string,
  request: SymbolFilter & { cursor?: number },
): Promise<Reply> {
  const target = await loadTarget(caller, id);
  if (!target) return targetNotFound();
  const outline = await outliner(caller)(sourceOf(target));
  if (!outline.ok) return failure("rejected", outline.code, outline.detail);

  const matching = filterSymbols(outline.symbols, request);
  const first = request.cursor ?? 0;
  const page = matching.slice(first, first + CANDIDATES_PER_PAGE);
  const candidates = leadingItems(describeSymbols(target.text, outline.symbols, page));
  const next = first + candidates.length;
  const reply = {
    status: "candidates",
    ...headingOf(target, outline),
    total_candidates: matching.length,
    candidates,
    next_cursor: next < matching.length ? encodeCursor(next) : null,
  };
  return present(caller.responseMode, reply, ["signature", "scope_start", "scope_end"], "candidates");
}
