import { BOM, canonicalText, detectEndingStyle, type EndingStyle } from "./canonical.ts";
import { countNewlines } from "./lines.ts";
import { piecesOf } from "./offsets.ts";

const ENDINGS = ["\n", "\r\n", "\r"];

/**
 * A file's content in a request. It is used in canonical form, but fingerprinted and logged as it was sent.
 * A Worker has no room for both, so once the canonical text is made, only the line endings are kept beside it.
 */
export class SentText {
  readonly style: EndingStyle;
  #text: string;
  /** For each LF of the canonical text, which of `ENDINGS` was sent. */
  #endings: Uint8Array | undefined;

  constructor(raw: string) {
    this.style = detectEndingStyle(raw);
    this.#text = raw;
  }

  /** Made on first use, when the request has let go of the raw texts, so that they can be freed one by one. */
  get canonical(): string {
    const raw = this.#text;
    if (raw.includes("\r")) {
      this.#text = canonicalText(raw);
      this.#endings = endingsOf(raw, countNewlines(this.#text));
    }
    return this.#text;
  }

  /** The canonical text, with a BOM whether or not it was sent with one. */
  withBom(): string {
    if (this.canonical[0] === BOM) return this.canonical;
    const whole = BOM + this.canonical;
    // A slice shares its string's memory, so the first copy can be freed.
    this.#text = whole.slice(1);
    return whole;
  }

  /** The text as it was sent, in pieces that split no character. */
  *pieces(): Generator<string> {
    const endings = this.#endings;
    let line = 0;
    for (const piece of piecesOf(this.#text)) {
      yield endings ? piece.replaceAll("\n", () => ENDINGS[endings[line++] ?? 0] ?? "\n") : piece;
    }
  }
}

function endingsOf(raw: string, count: number): Uint8Array {
  const endings = new Uint8Array(count);
  let line = 0;
  for (const [ending] of raw.matchAll(/\r\n?|\n/g)) endings[line++] = ENDINGS.indexOf(ending);
  return endings;
}
