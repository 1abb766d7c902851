import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import type { TreeEntry } from "./objects.ts";

/** fast-import commits only to a ref. This one is reset before it is ever written, so a kill leaves no lock behind. */
const SCRATCH_REF = "refs/patchdiff/scratch";

export interface CommitHeading {
  /** `Name <address> seconds +0000` */
  author: string;
  message: string;
  parents: string[];
}

/** Writes commits through `git fast-import`. Other git commands see them only after `flush`. */
export class Importer {
  #child: ChildProcessByStdio<Writable, Readable, null> | undefined;
  #ended: Promise<unknown[]> | undefined;
  #output: AsyncIterator<Buffer> | undefined;
  #unread: Buffer = Buffer.alloc(0);
  /** Until a flush, fast-import knows its own commits as parents only by their marks. */
  readonly #marks = new Map<string, number>();
  #lastMark = 0;
  #lastCommit: string | undefined;

  async begin({ author, message, parents }: CommitHeading): Promise<void> {
    const [first, ...others] = parents;
    const named = (commit: string): string => (this.#marks.has(commit) ? `:${this.#marks.get(commit)}` : commit);
    const follows = first !== undefined && first === this.#lastCommit;
    if (!follows) await this.#send(`reset ${SCRATCH_REF}\n\n`);
    await this.#send(`commit ${SCRATCH_REF}\nmark :${++this.#lastMark}\nauthor ${author}\ncommitter ${author}\n`);
    await this.#sendData(message);
    if (first !== undefined && !follows) await this.#send(`from ${named(first)}\n`);
    for (const parent of others) await this.#send(`merge ${named(parent)}\n`);
  }

  /** What the commit being written has at a path, or else what `commit` has. */
  async entryAt(path: string | Buffer, commit?: string): Promise<TreeEntry | undefined> {
    await this.#send(`ls ${commit ? `${commit} ` : ""}${quoted(path)}\n`);
    const [mode = "", , id = ""] = (await this.#readLine()).split(/[ \t]/);
    return mode === "missing" ? undefined : { mode, id };
  }

  /** Undefined if it has more than `maxBytes`. */
  async blob(id: string, maxBytes: number): Promise<Buffer | undefined> {
    await this.#send(`cat-blob ${id}\n`);
    const size = Number((await this.#readLine()).split(" ")[2]);
    if (Number.isNaN(size)) throw new Error(`This repository lacks the object ${id}. Run git fsck.`);
    const pieces: Buffer[] = [];
    for (let left = size; left > 0; ) {
      const piece = await this.#read(left);
      if (size <= maxBytes) pieces.push(piece);
      left -= piece.length;
    }
    await this.#readLine();
    return size <= maxBytes ? Buffer.concat(pieces) : undefined;
  }

  remove(path: string | Buffer): Promise<void> {
    return this.#send(`D ${quoted(path)}\n`);
  }

  place(path: string | Buffer, { mode, id }: TreeEntry): Promise<void> {
    return this.#send(`M ${mode} ${id} ${quoted(path)}\n`);
  }

  async write(path: string, mode: string, text: string): Promise<void> {
    await this.#send(`M ${mode} inline ${quoted(path)}\n`);
    await this.#sendData(text);
  }

  /** Ends the commit, and gives its id. */
  async end(): Promise<string> {
    await this.#send(`\nget-mark :${this.#lastMark}\n`);
    this.#lastCommit = await this.#readLine();
    this.#marks.set(this.#lastCommit, this.#lastMark);
    return this.#lastCommit;
  }

  async flush(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    child.stdin.end(`reset ${SCRATCH_REF}\n\ndone\n`);
    this.#child = this.#lastCommit = undefined;
    this.#marks.clear();
    const [code] = (await this.#ended) ?? [];
    if (code !== 0) throw importFailure();
  }

  #start(): ChildProcessByStdio<Writable, Readable, null> {
    // With core.ignoreCase, as on a Mac, it would take Readme for README, and give other ids.
    const args = ["-c", "core.ignoreCase=false", "fast-import", "--quiet", "--done"];
    const child = spawn("git", args, { stdio: ["pipe", "pipe", "inherit"] });
    // Its end shows as the end of its output.
    child.stdin.on("error", () => {});
    this.#ended = once(child, "exit");
    this.#output = child.stdout[Symbol.asyncIterator]();
    return child;
  }

  #send(text: string): Promise<void> {
    this.#child ??= this.#start();
    const { stdin } = this.#child;
    return new Promise((resolve) => stdin.write(text, () => resolve()));
  }

  /** Counted, so that nothing in it can pass for a command. */
  #sendData(text: string): Promise<void> {
    return this.#send(`data ${Buffer.byteLength(text)}\n${text}\n`);
  }

  async #read(maxBytes: number): Promise<Buffer> {
    await this.#fill();
    const piece = this.#unread.subarray(0, maxBytes);
    this.#unread = this.#unread.subarray(piece.length);
    return piece;
  }

  async #readLine(): Promise<string> {
    let line = "";
    while (!line.endsWith("\n")) {
      await this.#fill();
      line += (await this.#read(this.#unread.indexOf("\n") + 1 || this.#unread.length)).toString("latin1");
    }
    return line.slice(0, -1);
  }

  async #fill(): Promise<void> {
    if (this.#unread.length > 0) return;
    const next = await this.#output?.next();
    if (!next || next.done) throw importFailure();
    this.#unread = next.value;
  }
}

function importFailure(): Error {
  return new Error("git fast-import failed. Mend what it reported, and run the command again.");
}

/** C-style, with every byte that is not plain in octal. */
function quoted(path: string | Buffer): string {
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${Buffer.from(path)
    .toString("latin1")
    .replace(/[^ -~]|["\\]/g, octal)}"`;
}
