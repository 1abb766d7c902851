// Finds where in a history a splice was made already. The net change cannot tell, once that has been undone.
import { mappingOf, type Splice } from "../change/splice.ts";
import type { VersionStep } from "../change/timeline.ts";

export interface Making {
  step: VersionStep;
  /** The step's own spelling of it. */
  splice: Splice;
}

/** For each of the splices, which are of the text before `steps`, the steps that made it, if any did. */
export function findMakings(splices: Splice[], steps: readonly VersionStep[]): Map<Splice, Making[]> {
  const makings = new Map<Splice, Making[]>();
  // Each may start anywhere in a window, which takes in what others insert at its point.
  const watched = [...splices.map((splice): Spelling => [splice, splice]), ...joinedInsertions(splices)].map(
    ([splice, spelt]) => {
      const essence = essenceOf(spelt);
      return { splice, essence, window: { start: essence.at, end: essence.at + essence.slack } };
    },
  );
  for (const step of steps) {
    const mapping = mappingOf(step.splices);
    const essences = new Map<Splice, Essence>();
    for (const each of watched) {
      const { start, end } = each.window;
      const made = mapping.near({ start: start - 1, end }).find((rival) => {
        const essence = essences.get(rival) ?? essenceOf(rival);
        essences.set(rival, essence);
        const isSame = essence.removed === each.essence.removed && essence.inserted === each.essence.inserted;
        return isSame && essence.at + essence.slack >= start && essence.at <= end;
      });
      if (made) makings.set(each.splice, [...(makings.get(each.splice) ?? []), { step, splice: made }]);
      each.window = { start: mapping.offset(start, "before"), end: mapping.offset(end, "after") };
    }
  }
  return makings;
}

type Spelling = [splice: Splice, spelt: Splice];

/** A merge lands the insertions at one point as one, for which the first of them stands. */
function joinedInsertions(splices: Splice[]): Spelling[] {
  const insertions = splices.filter(({ removed }) => removed === "");
  return [...Map.groupBy(insertions, ({ at }) => at).values()].flatMap(([first, ...rest]): Spelling[] => {
    if (first === undefined || rest.length === 0) return [];
    return [[first, { ...first, inserted: [first, ...rest].map(({ inserted }) => inserted).join("") }]];
  });
}

/** What is left of a splice however it is spelt. With `slack`, it could as well start one unit later. */
type Essence = Splice & { slack: 0 | 1 };

function essenceOf({ at, removed, inserted }: Splice): Essence {
  if (removed === "" || inserted === "") {
    return { at, removed: bare(removed), inserted: bare(inserted), slack: (removed + inserted)[0] === "\n" ? 1 : 0 };
  }
  const limit = Math.min(removed.length, inserted.length);
  let [head, tail] = [0, 0];
  while (head < limit && removed[head] === inserted[head]) head++;
  while (head + tail < limit && removed.at(-1 - tail) === inserted.at(-1 - tail)) tail++;
  const middle = (text: string): string => text.slice(head, text.length - tail);
  return { at: at + head, removed: middle(removed), inserted: middle(inserted), slack: 0 };
}

/** Less the LFs at both ends, which a merge may move from one to the other. */
function bare(lines: string): string {
  let [start, end] = [0, lines.length];
  while (lines[start] === "\n") start++;
  while (end > start && lines[end - 1] === "\n") end--;
  return lines.slice(start, end);
}
