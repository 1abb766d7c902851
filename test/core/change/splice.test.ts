import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  applySplices,
  type Change,
  changeOfSequence,
  composeSplices,
  invertSplices,
  leadsTo,
  mappingOf,
  placesOf,
  rangeOf,
  startBeforeSequence,
} from "../../../src/core/change/splice.ts";
import { changeOf, expectFits, smallText } from "./support.ts";

/** A unit of a text, with the offset that it had before the change, or the splice that inserted it. */
type Unit = { char: string; from?: number; by?: number };

/** The oracle: edits an array of units, last splice first. */
function edited(text: string, change: Change): Unit[] {
  const units: Unit[] = text.split("").map((char, from) => ({ char, from }));
  for (const [by, { at, removed, inserted }] of [...change.entries()].reverse()) {
    units.splice(at, removed.length, ...inserted.split("").map((char) => ({ char, by })));
  }
  return units;
}

const textAfter = (text: string, change: Change) =>
  edited(text, change)
    .map(({ char }) => char)
    .join("");

function history(text: string, length: number): fc.Arbitrary<{ texts: string[]; changes: Change[] }> {
  if (length === 0) return fc.constant({ texts: [text], changes: [] });
  return changeOf(text).chain((change) =>
    history(textAfter(text, change), length - 1).map(({ texts, changes }) => ({
      texts: [text, ...texts],
      changes: [change, ...changes],
    })),
  );
}

function law(name: string, length: number, check: (texts: string[], changes: Change[]) => void) {
  const histories = smallText.chain((text) => history(text, length));
  const property = fc.property(histories, ({ texts, changes }) => check(texts, changes));
  test(name, () => fc.assert(property, { numRuns: 500 }));
}

law("apply agrees with the oracle, and the inverse leads back", 1, ([before, after], [change]) => {
  expect(applySplices(before, change)).toBe(after);
  expectFits(after, invertSplices(change));
  expect(textAfter(after, invertSplices(change))).toBe(before);
  expect(invertSplices(invertSplices(change))).toEqual(change);
});

law("a composition does what its changes do in turn, however they are grouped", 3, (texts, [a, b, c]) => {
  for (const grouped of [
    [composeSplices([a, b]), c],
    [a, composeSplices([b, c])],
  ]) {
    expectFits(texts[0], composeSplices(grouped));
    expect(textAfter(texts[0], composeSplices(grouped))).toBe(texts[3]);
  }
});

law("a composition leaves alone what both changes left alone", 2, ([first, second], [a, b]) => {
  const middle = edited(first, a);
  const survivors = edited(second, b).flatMap(({ from }) => (from === undefined ? [] : (middle[from].from ?? [])));
  expect(edited(first, composeSplices([a, b])).map(({ from }) => from)).toEqual(expect.arrayContaining(survivors));
});

law("a change leads from its own text to its own result, and to no other", 2, (texts, [change]) => {
  const [before, after] = texts;
  for (const text of [...texts, `${after}a`, after.slice(1)])
    expect(leadsTo(before, change, text)).toBe(text === after);
  for (const { splice, from, to } of placesOf(change)) {
    expect([before.slice(from.start, from.end), after.slice(to.start, to.end)]).toEqual([
      splice.removed,
      splice.inserted,
    ]);
  }
});

test.each([
  [
    "out of order",
    [
      { at: 1, removed: "b", inserted: "b" },
      { at: 0, removed: "a", inserted: "a" },
    ],
  ],
  ["past the end", [{ at: 3, removed: "", inserted: "" }]],
  ["misquoted", [{ at: 0, removed: "x", inserted: "a" }]],
])("splices that are %s lead nowhere", (_name, change) => {
  expect(leadsTo("ab", change, "ab")).toBe(false);
});

law("a sequence of overwrites is one change, and what it left alone can be traced back", 3, (texts, changes) => {
  const splices = changes.flatMap((change) => change.toReversed());
  const sequence = splices.map((splice) => ({ range: rangeOf(splice), inserted: splice.inserted }));
  const change = changeOfSequence(texts[0], texts[3], sequence);
  expectFits(texts[0], change);
  expect(textAfter(texts[0], change)).toBe(texts[3]);

  const origins: (number | undefined)[] = texts[0].split("").map((_, from) => from);
  for (const { at, removed, inserted } of splices) origins.splice(at, removed.length, ...Array(inserted.length));
  expect(origins.map((_, start) => startBeforeSequence(sequence, { start, end: start + 1 }))).toEqual(origins);
});

law("a change and its inverse compose to nothing", 1, (_texts, [change]) => {
  expect(composeSplices([change, invertSplices(change)])).toEqual([]);
});

law("an offset follows the unit after it or before it, and offsets keep their order", 1, ([text], [change]) => {
  const { offset } = mappingOf(change);
  for (const [now, { from }] of edited(text, change).entries()) {
    if (from !== undefined) expect([offset(from, "after"), offset(from + 1, "before")]).toEqual([now, now + 1]);
  }
  for (const side of ["before", "after"] as const) {
    const mapped = Array.from({ length: text.length + 1 }, (_, at) => offset(at, side));
    expect(mapped).toEqual(mapped.toSorted((a, b) => a - b));
  }
});

law(
  "a range is touched exactly if its units do not stay side by side, and else keeps its text",
  1,
  ([before, after], [change]) => {
    const mapping = mappingOf(change);
    const origins = edited(before, change).map(({ from }) => from);
    for (let start = 0; start < before.length; start++) {
      for (let end = start + 1; end <= Math.min(before.length, start + 4); end++) {
        const now = origins.indexOf(start);
        const isIntact =
          now !== -1 && Array.from({ length: end - start }).every((_, n) => origins[now + n] === start + n);
        expect([mapping.touches({ start, end }), mapping.within({ start, end }).length > 0]).toEqual([
          !isIntact,
          !isIntact,
        ]);
        const mapped = mapping.range({ start, end });
        if (isIntact) expect(after.slice(mapped.start, mapped.end)).toBe(before.slice(start, end));
        const abutting = change.filter(({ at, removed }) => at <= end && at + removed.length >= start);
        expect(mapping.near({ start, end })).toEqual(abutting);
      }
    }
  },
);
