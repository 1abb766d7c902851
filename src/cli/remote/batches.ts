import { LIMITS } from "../../core/limits.ts";

/** Even if JSON spends six bytes on each, a batch fits in a request. */
const BATCH_BYTES = 2 * 1024 * 1024;

/** Runs of items that one request can carry. An item over the limit goes alone. */
export function inBatches<Item>(items: Item[], bytesOf: (item: Item) => number): Item[][] {
  const batches: Item[][] = [];
  let bytes = 0;
  for (const item of items) {
    const batch = batches.at(-1);
    bytes += bytesOf(item);
    if (batch && batch.length < LIMITS.filesPerCommit && bytes <= BATCH_BYTES) batch.push(item);
    else {
      batches.push([item]);
      bytes = bytesOf(item);
    }
  }
  return batches;
}
