import { diffTexts } from "../../core/change/narrow.ts";
import { listNetChanges, type NetChange, type Side, type Span } from "../../store/views.ts";
import type { Caller } from "../caller.ts";
import { deltaOf, type FileDelta } from "./deltas.ts";
import { type PatchesPage, type PatchPlace, patchesPage } from "./history-diffs.ts";
import { oldTexts } from "./texts.ts";

const FILES_PER_PAGE = 100;

/** A page of one patch of all that differs between two positions of a view. */
export async function netDiffPage(caller: Caller, span: Span, place: PatchPlace): Promise<PatchesPage> {
  const { file: first = 0 } = place;
  const changes = await listNetChanges(caller.db, span, first, FILES_PER_PAGE + 1);
  return patchesPage(netDeltas(caller, changes.slice(0, FILES_PER_PAGE)), place, first + changes.length);
}

/** Texts are loaded as they are reached, so a reader that stops early pays for no more. */
export async function* netDeltas(caller: Caller, changes: NetChange[]): AsyncGenerator<FileDelta> {
  const textOf = oldTexts(caller, changes.flatMap(sidesToLoad));
  for (const change of changes) {
    const { before, after } = change;
    const text = async (side: Side | null): Promise<string | undefined> =>
      side && sidesToLoad(change).includes(side) ? textOf(side) : "";
    const [old, now = ""] = [await text(before), await text(after)];
    // To a key that may not see its earlier text, a file is new.
    if (after && (!before || old === undefined)) yield deltaOf(null, after.placement, now, []);
    else if (before && after) yield deltaOf(before.placement, after.placement, old ?? "", diffTexts(old ?? "", now));
    else if (before) yield deltaOf(before.placement, { ...before.placement, deleted: true }, old ?? "", []);
  }
}

/** A move or a new attribute needs no text. */
function sidesToLoad({ before, after }: NetChange): Side[] {
  return before?.hash === after?.hash ? [] : [before, after].filter((side) => side !== null);
}
