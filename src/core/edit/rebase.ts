import type { Splice } from "../change/splice.ts";
import { type Mapping, mappingOf, rangeOf } from "../change/splice.ts";
import type { VersionStep } from "../change/timeline.ts";
import type { Range } from "../text/offsets.ts";
import type { ResolvedEdit } from "./resolve-edit.ts";

/** A splice on its way from the rev to the head. */
export interface MovingSplice {
  /** As it was resolved, in the text at the rev. */
  readonly original: Splice;
  readonly reachesEnd: boolean;
  range: Range;
  /** Where the insertions that raced it to its point begin. */
  earliest: number;
  /** The changeset that made this very splice. */
  appliedBy?: string;
}

export interface RebasedEdit extends Omit<ResolvedEdit, "splices"> {
  moving: MovingSplice[];
  /** The first touch, and where its region is now. */
  touch?: { changesetId: string; region: Range };
}

/** Carries edits of a text of `revLength` through the steps that followed it. */
export function rebaseEdits(edits: ResolvedEdit[], revLength: number, steps: readonly VersionStep[]): RebasedEdit[] {
  const rebased = edits.map(({ splices, ...edit }): RebasedEdit => {
    const moving = splices.map((original) => {
      const range = rangeOf(original);
      return { original, range, earliest: range.start, reachesEnd: range.end === revLength };
    });
    return { ...edit, moving };
  });
  for (const { splices, changesetId } of steps) {
    const mapping = mappingOf(splices);
    for (const edit of rebased) crossStep(edit, mapping, changesetId);
  }
  return rebased;
}

function crossStep(edit: RebasedEdit, mapping: Mapping, changesetId: string): void {
  // A splice can drift out of its footprint behind a rival's insertion, so both are watched.
  const region =
    edit.touch?.region ??
    edit.footprints.find(mapping.touches) ??
    edit.moving.find(({ range }) => mapping.touches(range))?.range;
  if (region) edit.touch = { changesetId: edit.touch?.changesetId ?? changesetId, region: mapping.range(region) };

  for (const splice of edit.moving) {
    if (splice.appliedBy === undefined && isMadeBy(splice, mapping)) splice.appliedBy = changesetId;
    splice.range = mapping.range(splice.range);
    splice.earliest = splice.original.removed ? splice.range.start : mapping.offset(splice.earliest, "before");
  }
  edit.footprints = edit.footprints.map(mapping.range);
  if (edit.counted) {
    const { filter } = edit.counted;
    const within = filter.within && mapping.range(filter.within);
    const startsIn = filter.startsIn && mapping.range(filter.startsIn);
    edit.counted = { ...edit.counted, filter: { ...filter, within, startsIn } };
  }
}

function isMadeBy({ original, range, earliest, reachesEnd }: MovingSplice, mapping: Mapping): boolean {
  // At the end of a file, a rebase may have moved the LF between two appends.
  const essence = (inserted: string): string => (reachesEnd ? inserted.replace(/^\n|\n$/g, "") : inserted);
  return mapping
    .near({ start: earliest, end: range.start })
    .some(
      ({ at, removed, inserted }) =>
        at >= earliest &&
        at <= range.start &&
        removed === original.removed &&
        essence(inserted) === essence(original.inserted),
    );
}

/** The untouched edits as splices of the head text, with one LF between lines that meet at the file's end. */
export function headSplices(edits: RebasedEdit[], revText: string, head: string): Splice[] {
  const moving = edits.flatMap((edit) => edit.moving);
  moving.sort((a, b) => a.original.at - b.original.at || a.original.removed.length - b.original.removed.length);
  const revIsOpen = !/^\uFEFF?$/.test(revText) && !revText.endsWith("\n");

  const splices: Splice[] = [];
  let [reached, lastChar] = [0, "\n"];
  for (const { original, range, reachesEnd } of moving) {
    if (range.start > reached && head.slice(0, range.start) !== "\uFEFF") lastChar = head.charAt(range.start - 1);
    let { removed, inserted } = original;
    const appendsLines = reachesEnd && removed === "" && (!revIsOpen || inserted[0] === "\n");
    if (appendsLines) inserted = (lastChar === "\n" ? "" : "\n") + inserted.slice(revIsOpen ? 1 : 0);
    else if (reachesEnd && revIsOpen && inserted.endsWith("\n") && head[range.end] === "\n") {
      inserted = inserted.slice(0, -1);
    }
    if (removed !== inserted) splices.push({ at: range.start, removed, inserted });
    [reached, lastChar] = [range.end, inserted.at(-1) ?? lastChar];
  }
  return splices;
}
