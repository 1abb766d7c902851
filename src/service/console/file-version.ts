import { stateAtVersion } from "../../core/change/timeline.ts";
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
  const since = wanted === undefined ? undefined : Math.max(0, wanted - 1);
  const [target] = (await load(caller, { targets: [{ id, since, with_events: wanted === 0 }] })).targets;
  const version = wanted ?? target?.version ?? 0;
  if (!target || version > target.version) return undefined;

  const { text, hash } = stateAtVersion(target, version);
  const outline = await outliner(caller)({ ...sourceOf(target), text, hash });
  const symbols = outline.ok ? [...describeSymbols(text, outline.symbols, outline.symbols)] : [];
  const step = wanted === undefined ? undefined : target.steps.find((each) => each.version === version);
  return { target, version, text, hash, symbols, changesetId: step?.changesetId ?? target.events[0]?.changeset_id };
}
