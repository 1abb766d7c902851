import * as z from "zod";
import type { Snapshot } from "../core/tree/snapshot.ts";
import type { Db } from "./database.ts";
import { listOf, loadValue } from "./rows.ts";

const snapshot = z.object({ source: z.string(), position: z.int() });

/** A merge or a push that may have brought some of a branch's work to main. */
const arrival = z.object({
  at: snapshot,
  pushed: z.boolean(),
  /** The index of the last state that it is known to have brought. */
  named: z.int().nullable(),
  /** Whether its contents may show that it brought a later one. */
  may_hold: z.boolean(),
});
export type Arrival = z.infer<typeof arrival>;

const arrivals = z.object({ states: listOf(z.object({ state: snapshot, base: snapshot })), arrivals: listOf(arrival) });

/** Both oldest first. A branch's states begin with those of the branch that it was opened from. */
export function loadArrivals(db: Db, store: string, onto: Snapshot): Promise<z.infer<typeof arrivals>> {
  return loadValue(db, arrivals, "select arrivals_of($1, $2, $3) as value", [store, onto.source, onto.position]);
}
