import { expect, test } from "vitest";
import { revertPlacement } from "../../../src/core/tree/revert-placement.ts";
import type { PathEvent, Placement } from "../../../src/core/tree/target.ts";

const CREATED: Placement = { path: "a", deleted: false, executable: false, line_endings: "lf", export_ending: "lf" };

/** Changeset "0" creates the file, and "1", "2", ... make the changes. */
function undo(changes: Partial<Placement>[], undone: string[]) {
  let current = CREATED;
  const events: PathEvent[] = [{}, ...changes].map((change, event_index) => {
    const before = event_index === 0 ? null : current;
    current = { ...current, ...change };
    return { event_index, changeset_id: String(event_index), before, after: current };
  });
  return revertPlacement(current, events, new Set(undone));
}

test.each<[string, Partial<Placement>[], string[], Partial<Placement>]>([
  ["a create becomes a delete, wherever the file is", [{ path: "b" }], ["0"], { path: "b", deleted: true }],
  ["a delete revives", [{ deleted: true }], ["1"], {}],
  ["other fields stay", [{ path: "b" }, { executable: true }], ["1"], { executable: true }],
  ["a chain unwinds", [{ path: "b" }, { path: "c" }], ["1", "2"], {}],
  ["later work that cancels out is no obstacle", [{ path: "b" }, { path: "c" }, { path: "b" }], ["1"], {}],
])("%s", (_name, changes, undone, placement) => {
  expect(undo(changes, undone)).toEqual({ ok: true, placement: { ...CREATED, ...placement } });
});

test.each<[string, Partial<Placement>[], string[], string[]]>([
  [
    "a later move, but not an earlier one",
    [{ path: "b" }, { path: "c" }, { executable: true }, { path: "d" }],
    ["2"],
    ["4"],
  ],
  ["a delete of what was created", [{ deleted: true }], ["0"], ["1"]],
  ["a gap in a chain", [{ path: "b" }, { path: "c" }, { path: "d" }], ["1", "3"], ["2"]],
])("is blocked by %s", (_name, changes, undone, blocking_changeset_ids) => {
  expect(undo(changes, undone)).toEqual({ ok: false, blocking_changeset_ids });
});
