import { hashOfPieces, type JsonSink, writeJson } from "../json/write.ts";

/**
 * JSON with sorted members and no null ones. NUL and lone surrogates come out escaped, so Postgres
 * can store the result; RFC 8785 libraries throw on the latter, which a rejected attempt must record.
 */
export function canonicalJson(value: unknown): string {
  const pieces: string[] = [];
  writeCanonicalJson(value, (piece) => pieces.push(piece));
  return pieces.join("");
}

export function canonicalHash(value: unknown): string {
  return hashOfPieces((sink) => writeCanonicalJson(value, sink));
}

export function isCanonicalJsonOf(value: unknown, json: string): boolean {
  let [same, at] = [true, 0];
  writeCanonicalJson(value, (piece) => {
    same &&= json.startsWith(piece, at);
    at += piece.length;
  });
  return same && at === json.length;
}

export function writeCanonicalJson(value: unknown, sink: JsonSink): void {
  writeJson(value, sink, canonicalMembers);
}

function canonicalMembers(object: object): [string, unknown][] {
  return Object.entries(object)
    .filter(([, member]) => member !== undefined && member !== null)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}
