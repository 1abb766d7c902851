import { createHash } from "node:crypto";
import { PIECE_UNITS, piecesOf } from "../text/offsets.ts";
import { SentText } from "../text/sent-text.ts";

/** Takes JSON piece by piece, so that a large value is never held a second time. */
export type JsonSink = (piece: string) => void;

/** The SHA-256 of all that `write` gives its sink. */
export function hashOfPieces(write: (sink: JsonSink) => void): string {
  const hash = createHash("sha256");
  write((piece) => hash.update(piece));
  return hash.digest("hex");
}

/** What `JSON.stringify` gives for plain data, in pieces that split no character. A `SentText` is a string. */
export function writeJson(
  value: unknown,
  sink: JsonSink,
  membersOf: (object: object) => [string, unknown][] = definedMembers,
): void {
  let pending = "";
  function put(text: string): void {
    pending += text;
    if (pending.length < PIECE_UNITS) return;
    sink(pending);
    pending = "";
  }
  function visit(node: unknown): void {
    if (node instanceof SentText) putLongString(node.pieces(), put);
    else if (typeof node === "string" && node.length > PIECE_UNITS) putLongString(piecesOf(node), put);
    else if (typeof node !== "object" || node === null) put(JSON.stringify(node ?? null));
    else if (Array.isArray(node)) {
      put("[");
      for (const [index, item] of node.entries()) {
        if (index > 0) put(",");
        visit(item);
      }
      put("]");
    } else {
      put("{");
      for (const [index, [name, member]] of membersOf(node).entries()) {
        put(`${index > 0 ? "," : ""}${JSON.stringify(name)}:`);
        visit(member);
      }
      put("}");
    }
  }
  visit(value);
  sink(pending);
}

function putLongString(pieces: Iterable<string>, put: JsonSink): void {
  put('"');
  for (const piece of pieces) put(JSON.stringify(piece).slice(1, -1));
  put('"');
}

function definedMembers(object: object): [string, unknown][] {
  return Object.entries(object).filter(([, member]) => member !== undefined);
}
