import { stripVTControlCharacters } from "node:util";
import { LIMITS } from "../../core/limits.ts";
import { canonicalText } from "../../core/text/canonical.ts";

/** Leaves room for the runner's own lines. */
const HALF_BYTES = LIMITS.checkOutputBytes / 2 - 4096;

/** The start and the end of what a command prints, in bounded memory however much that is. */
export class OutputEnds {
  readonly #head = Buffer.alloc(HALF_BYTES);
  /** A ring. */
  readonly #tail = Buffer.alloc(HALF_BYTES);
  #total = 0;

  add(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) {
      const target = this.#total < HALF_BYTES ? this.#head : this.#tail;
      const copied = chunk.copy(target, this.#total % HALF_BYTES, at);
      at += copied;
      this.#total += copied;
    }
  }

  /** Without colour codes. A byte that is not UTF-8, or is NUL, becomes U+FFFD. */
  text(): string {
    const total = this.#total;
    if (total <= 2 * HALF_BYTES) return plainText(Buffer.concat([this.#head, this.#tail], total));
    const oldest = total % HALF_BYTES;
    const tail = Buffer.concat([this.#tail.subarray(oldest), this.#tail.subarray(0, oldest)]);
    return `${plainText(this.#head)}\n[${total - 2 * HALF_BYTES} bytes were dropped here]\n${plainText(tail)}`;
  }
}

function plainText(bytes: Buffer): string {
  // In bounded pieces, since Node's pattern takes quadratic time on a long escape sequence that never ends.
  const stripped = bytes.toString().replace(ESCAPED_STRETCH, stripVTControlCharacters);
  return canonicalText(stripped).replaceAll("\0", "\uFFFD").toWellFormed();
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: ESC is what starts a colour code.
const ESCAPED_STRETCH = /\x1b(?:[^\x1b\n]|\x1b\\){0,300}/g;
