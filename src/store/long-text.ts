import { Buffer } from "node:buffer";
import { LIMITS } from "../core/limits.ts";
import { type JsonSink, writeCanonicalJson, writeJson } from "../core/record/canonical-json.ts";
import { piecesOf, utf8Length } from "../core/text/offsets.ts";
import { DatabaseError, RequestTooLarge } from "./errors.ts";
import type { Statement } from "./gather.ts";

/**
 * A parameter for the SQL function `from_base64`, which is encoded only as it is written into the request. As a plain
 * string it would be held once more, and again in the driver's request, at two bytes a character after a single emoji.
 */
export class LongText {
  /** Gives the text in pieces that split no character, as often as it is called. */
  readonly write: (sink: JsonSink) => void;

  constructor(write: (sink: JsonSink) => void) {
    this.write = write;
  }

  static of(text: string): LongText {
    return new LongText((sink) => {
      for (const piece of piecesOf(text)) sink(piece);
    });
  }

  static json(value: unknown): LongText {
    return new LongText((sink) => writeJson(value, sink));
  }

  static canonicalJson(value: unknown): LongText {
    return new LongText((sink) => writeCanonicalJson(value, sink));
  }
}

/** The body that the driver would send, for statements with a `LongText`. Their other parameters must be scalars. */
export function longRequest(statements: Statement[]): Uint8Array<ArrayBuffer> | undefined {
  if (!statements.some(([, params]) => params.some((param) => param instanceof LongText))) return undefined;
  const parts: (string | LongText)[] = ['{"queries":['];
  for (const [index, [query, params]] of statements.entries()) {
    parts.push(`${index > 0 ? "," : ""}{"query":${JSON.stringify(query)},"params":[`);
    for (const [at, param] of params.entries()) {
      if (at > 0) parts.push(",");
      if (param instanceof LongText) parts.push('"', param, '"');
      else parts.push(JSON.stringify(param?.toString() ?? null));
    }
    parts.push("]}");
  }
  parts.push("]}");

  const bytes = parts.reduce(
    (sum, part) => sum + (part instanceof LongText ? base64Length(part) : utf8Length(part)),
    0,
  );
  if (bytes > LIMITS.sentBytesPerCall) throw new DatabaseError(new RequestTooLarge());
  const body = Buffer.alloc(bytes);
  let written = 0;
  const append = (piece: string): void => {
    written += body.write(piece, written);
  };
  for (const part of parts) {
    if (part instanceof LongText) writeBase64(part, append);
    else append(part);
  }
  return body;
}

function base64Length(text: LongText): number {
  let bytes = 0;
  text.write((piece) => {
    bytes += utf8Length(piece);
  });
  return 4 * Math.ceil(bytes / 3);
}

/** Base64 takes three bytes at a time, so what a piece leaves over goes with the next. */
function writeBase64(text: LongText, sink: JsonSink): void {
  let leftOver: Buffer = Buffer.alloc(0);
  text.write((piece) => {
    const bytes = Buffer.concat([leftOver, Buffer.from(piece)]);
    const whole = bytes.length - (bytes.length % 3);
    sink(bytes.toString("base64", 0, whole));
    leftOver = bytes.subarray(whole);
  });
  sink(leftOver.toString("base64"));
}
