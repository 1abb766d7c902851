import { isDatabaseError } from "../../store/errors.ts";
import type { SearchCandidate } from "../../store/files.ts";
import type { Caller } from "../caller.ts";
import { load } from "../commit/state.ts";
import { TooMuchTextError } from "../failures.ts";

const FILES_PER_LOAD = 64;

export interface Version {
  id: string;
  version: number;
}

/**
 * Gives the texts of these versions, if asked in their order, and holds only one load of them at a time.
 * Undefined for one that was erased meanwhile, or is withheld from the key.
 */
export function oldTexts(caller: Caller, versions: Version[]): (version: Version) => Promise<string | undefined> {
  let held = new Map<Version, string | undefined>();
  let count = FILES_PER_LOAD;
  return async (wanted) => {
    const first = versions.indexOf(wanted);
    while (!held.has(wanted)) {
      const batch = versions.slice(first, first + count);
      try {
        const { targets } = await load(caller, { targets: batch.map(({ id, version }) => ({ id, version })) });
        held = new Map(batch.map((each, index) => [each, targets[index]?.text]));
      } catch (error) {
        const withheld = isDatabaseError(error, "version_withheld");
        if (withheld && batch.length === 1) return undefined;
        const tooLarge = error instanceof TooMuchTextError || isDatabaseError(error, "too_much_text");
        if (batch.length === 1 || !(withheld || tooLarge)) throw error;
        count = batch.length >> 1;
      }
    }
    return held.get(wanted);
  };
}

/** The same for a search's candidates. Undefined for one that came without its text, for want of room. */
export function candidateTexts(
  caller: Caller,
  candidates: SearchCandidate[],
): (candidate: SearchCandidate) => Promise<string | undefined> {
  const oldText = oldTexts(
    caller,
    candidates.filter(({ unfiltered }) => unfiltered),
  );
  return async (candidate) =>
    candidate.unfiltered ? ((await oldText(candidate)) ?? "") : (candidate.content ?? undefined);
}
