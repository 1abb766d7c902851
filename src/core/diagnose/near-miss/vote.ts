const SLOT_BITS = 18;

/**
 * The likeliest offsets of `needle` in `text`, best first, each right to within `width`. Every
 * fragment that the two share votes for the offset that would line it up, and rare ones weigh more.
 */
export function likelyOffsets(text: Uint16Array, needle: Uint16Array, width: number, limit: number): number[] {
  const size = fragmentSize(needle.length);
  // For each fragment's slot, how far its first copy is from the needle's end; 0 if it has none.
  const tails = new Int32Array(1 << SLOT_BITS);
  scanFragments(needle, size, (slot, at) => {
    tails[slot] ||= needle.length - at;
  });
  const counts = new Int32Array(1 << SLOT_BITS);
  scanFragments(text, size, (slot) => {
    counts[slot] = (counts[slot] ?? 0) + 1;
  });

  const votes = new Float32Array(Math.ceil((text.length + needle.length) / width) + 2);
  scanFragments(text, size, (slot, at) => {
    const tail = tails[slot];
    if (!tail) return;
    const bucket = Math.floor((at + tail) / width);
    const weight = 1 + Math.clz32(counts[slot] ?? 0) - Math.clz32(text.length);
    // Two buckets, so that votes on either side of a boundary still add up.
    votes[bucket] = (votes[bucket] ?? 0) + weight;
    votes[bucket + 1] = (votes[bucket + 1] ?? 0) + weight;
  });
  return highestPeaks(votes, limit).map((bucket) => bucket * width - needle.length);
}

/** Short enough that one typo leaves some fragment whole. */
function fragmentSize(needleLength: number): number {
  return Math.min(6, Math.ceil(needleLength / 4));
}

function scanFragments(units: Uint16Array, size: number, visit: (slot: number, at: number) => void): void {
  // Each unit's part of the hash is shifted out after `size` more.
  const shift = Math.ceil(32 / size);
  let hash = 0;
  for (let at = 0; at < units.length; at++) {
    hash = (size === 1 ? 0 : hash << shift) ^ Math.imul(units[at] ?? 0, 0x2c1b3c6d);
    if (at >= size - 1) visit(Math.imul(hash, 0x9e3779b1) >>> (32 - SLOT_BITS), at - size + 1);
  }
}

function highestPeaks(votes: Float32Array, limit: number): number[] {
  const peaks: { bucket: number; score: number }[] = [];
  let floor = 0;
  for (let bucket = 0; bucket < votes.length; bucket++) {
    const score = votes[bucket] ?? 0;
    if (score <= floor || score <= (votes[bucket - 1] ?? 0) || score < (votes[bucket + 1] ?? 0)) continue;
    peaks.splice(peaks.findLastIndex((peak) => peak.score >= score) + 1, 0, { bucket, score });
    if (peaks.length > limit) peaks.pop();
    floor = peaks[limit - 1]?.score ?? 0;
  }
  return peaks.map((peak) => peak.bucket);
}
