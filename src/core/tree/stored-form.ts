// How the service holds each entry that git can.

import { Buffer, isUtf8 } from "node:buffer";
import { LIMITS } from "../limits.ts";
import { canonicalText } from "../text/canonical.ts";
import { exactEndings } from "../text/endings.ts";
import { sha256 } from "../text/hash.ts";
import { CHUNK_BYTES, type Pointee, pointerText, pointerTo } from "./pointer.ts";
import type { Entry } from "./target.ts";

export interface StoredForm {
  entry: Entry;
  /** What the service must have before the entry can land, by hash. */
  chunks: Map<string, Buffer>;
}

/** With CRLF, a text's bytes can be twice what is stored. A larger file is surely a binary. */
export const MAX_TEXT_FILE_BYTES = 2 * LIMITS.targetBytes;

const [LF, CR] = [0x0a, 0x0d];

export function storedFile(bytes: Buffer, executable: boolean): StoredForm {
  const text = storedText(bytes, executable);
  if (text) return text;
  const pieces = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index): [string, Buffer] => {
    const chunk = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
    return [sha256(chunk), chunk];
  });
  const hashes = pieces.map(([hash]) => hash);
  return { entry: storedBinary(hashes, bytes.length, executable), chunks: new Map(pieces) };
}

function storedText(bytes: Buffer, executable: boolean): StoredForm | undefined {
  if (bytes.length > MAX_TEXT_FILE_BYTES || bytes.includes(0) || !isUtf8(bytes)) return undefined;
  // As Latin-1, since only the endings matter and no byte of another character looks like one.
  const raw = bytes.includes(CR) ? bytes.toString("latin1") : undefined;
  const content = raw === undefined ? bytes : Buffer.from(canonicalText(raw), "latin1");
  if (content.length > LIMITS.targetBytes) return undefined;
  const hash = sha256(content);
  const endings = exactEndings(raw ?? (bytes.includes(LF) ? "\n" : ""));
  if ((endings.odd_endings?.length ?? 0) > LIMITS.oddEndingsChars) return undefined;
  return { entry: { hash, executable, ...endings }, chunks: new Map([[hash, content]]) };
}

/** `chunks` are the hashes of its pieces of `CHUNK_BYTES`. */
export function storedBinary(chunks: string[], bytes: number, executable: boolean): Entry {
  return pointerEntry({ kind: "binary", bytes, chunks }, executable);
}

export function storedLink(target: Buffer): StoredForm {
  return { entry: pointerEntry({ kind: "link", target }, false), chunks: new Map() };
}

export function storedSubmodule(commit: string): StoredForm {
  return { entry: pointerEntry({ kind: "submodule", commit }, false), chunks: new Map() };
}

function pointerEntry(pointee: Pointee, executable: boolean): Entry {
  const pointer = pointerTo(pointee);
  return { hash: sha256(pointerText(pointer)), executable, line_endings: "none", export_ending: "lf", pointer };
}
