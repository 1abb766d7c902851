import type { Readable } from "node:stream";
import { CHUNK_BYTES } from "../../core/tree/pointer.ts";

const LF = 0x0a;

/** Reads the output of a git command, in which lines announce counted bytes. */
export class ByteReader {
  readonly #command: string;
  readonly #stream: AsyncIterator<Buffer>;
  #unread: Buffer = Buffer.alloc(0);

  constructor(command: string, stream: Readable) {
    this.#command = command;
    this.#stream = stream[Symbol.asyncIterator]();
  }

  async line(): Promise<string> {
    let line = "";
    while (!line.endsWith("\n")) {
      await this.#fill();
      line += this.#take(this.#unread.indexOf(LF) + 1 || this.#unread.length).toString("latin1");
    }
    return line.slice(0, -1);
  }

  /** The next object of `cat-file --batch` or `cat-blob`, in pieces of `CHUNK_BYTES`. */
  async *blob(): AsyncGenerator<Buffer> {
    for (let left = await this.#blobSize(); left > 0; left -= CHUNK_BYTES)
      yield this.#bytes(Math.min(left, CHUNK_BYTES));
    await this.line();
  }

  async wholeBlob(): Promise<Buffer> {
    const size = await this.#blobSize();
    const withNewline = await this.#bytes(size + 1);
    return withNewline.subarray(0, size);
  }

  async #blobSize(): Promise<number> {
    const [id, , size] = (await this.line()).split(" ");
    if (size === undefined) throw new Error(`This repository lacks the object ${id}. Run git fsck.`);
    return Number(size);
  }

  async #bytes(count: number): Promise<Buffer> {
    if (count <= this.#unread.length) return this.#take(count);
    const bytes = Buffer.allocUnsafe(count);
    for (let filled = 0; filled < count; ) {
      await this.#fill();
      filled += this.#take(count - filled).copy(bytes, filled);
    }
    return bytes;
  }

  #take(maxBytes: number): Buffer {
    const taken = this.#unread.subarray(0, maxBytes);
    this.#unread = this.#unread.subarray(taken.length);
    return taken;
  }

  async #fill(): Promise<void> {
    if (this.#unread.length > 0) return;
    const next = await this.#stream.next();
    if (next.done) throw commandFailure(this.#command);
    this.#unread = next.value;
  }
}

export function commandFailure(command: string): Error {
  return new Error(`git ${command} failed. Mend what it reported, and run the command again.`);
}
