import type { Caller } from "../caller.ts";
import { load, type Target } from "../commit/state.ts";
import { outliner, sourceOf } from "../outlines.ts";
import { describeSymbols, type SymbolEntry } from "../symbol-list.ts";

export interface FileVersion {
  target: Target;
  version: number;
  text: string;
  hash: string;
  /** The changeset that made this version. */
  changesetId: string | undefined;
  /** Empty where the text has no outline. */
  symbols: SymbolEntry[];
}

/** A target, deleted or not, at one of its versions: by default the latest. */
export async function openVersion(caller: Caller, id: string, wanted?: number): Promise<FileVersion | undefined> {
  const [target] = (await load(caller, { targets: [{ id, version: wanted, with_events: wanted === 0 }] })).targets;
  if (!target) return undefined;

  const { text, hash, version } = target;
  const outline = await outliner(caller)(sourceOf(target));
  const symbols = outline.ok ? [...describeSymbols(text, outline.symbols, outline.symbols)] : [];
  return { target, version, text, hash, symbols, changesetId: target.madeBy ?? target.events[0]?.changeset_id };
}
