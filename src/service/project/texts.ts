import { isDatabaseError } from "../../store/errors.ts";
import type { SearchCandidate } from "../../store/files.ts";
import type { Caller } from "../caller.ts";
import { load } from "../commit/state.ts";
import { isTooMuchText } from "../failures.ts";

const FILES_PER_LOAD = 64;
const REPLY_UNITS = 2 * 1024 * 1024;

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
        if (batch.length === 1 || !(withheld || isTooMuchText(error))) throw error;
        count = batch.length >> 1;
      }
    }
    return held.get(wanted);
  };
}

/** The texts of the leading versions, up to the one with which they pass `maxUnits`. Null for one that cannot be had. */
export async function leadingTexts(
  caller: Caller,
  versions: Version[],
  maxUnits: number = REPLY_UNITS,
): Promise<(string | null)[]> {
  const textOf = oldTexts(caller, versions);
  const texts: (string | null)[] = [];
  let units = 0;
  for (const version of versions) {
    const text = (await textOf(version)) ?? null;
    texts.push(text);
    units += text?.length ?? 0;
    if (units > maxUnits) break;
  }
  return texts;
}

/** `oldTexts` for a search's candidates. Undefined for one that came without its text, for want of room. */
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
