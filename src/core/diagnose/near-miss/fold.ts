const DROPPED = 1;
const CHECKPOINT_UNITS = 1024;

/** Each UTF-16 unit's folded form, worked out on first use; 0 until then. */
const foldedUnits = new Uint16Array(0x10000);

/** A text without the differences that are easy to miss: spacing, case, accents, kinds of quote and dash. */
interface Folded {
  units: Uint16Array;
  /** The offset in the text of the unit at `index`. */
  offsetOf(index: number): number;
}

export function fold(text: string): Folded {
  const units = new Uint16Array(text.length);
  const checkpoints: number[] = [];
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = foldUnit(text.charCodeAt(at));
    if (unit === DROPPED) continue;
    if (length % CHECKPOINT_UNITS === 0) checkpoints.push(at);
    units[length++] = unit;
  }
  return {
    units: units.subarray(0, length),
    offsetOf(index: number): number {
      let at = checkpoints[Math.floor(index / CHECKPOINT_UNITS)] ?? text.length;
      for (let left = index % CHECKPOINT_UNITS; left > 0; ) if (foldUnit(text.charCodeAt(++at)) !== DROPPED) left--;
      return at;
    },
  };
}

function foldUnit(unit: number): number {
  return foldedUnits[unit] || learn(unit);
}

function learn(unit: number): number {
  const plain = String.fromCharCode(unit)
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\s\p{M}\p{Cf}\p{Cc}]/gu, "")
    .replace(/["`\u2018-\u201F]/, "'")
    .replace(/[\p{Pd}\u2212]/u, "-");
  const folded = plain === "" ? DROPPED : plain.length === 1 ? plain.charCodeAt(0) : unit;
  foldedUnits[unit] = folded;
  return folded;
}
