import { Buffer } from "node:buffer";
import { type JsonSink, writeJson } from "../core/json/write.ts";
import { LIMITS } from "../core/limits.ts";
import { writeCanonicalJson } from "../core/record/canonical-json.ts";
import { piecesOf, utf8Length } from "../core/text/offsets.ts";
import { DatabaseError, RequestTooLarge } from "./errors.ts";
import type { Statement } from "./gather.ts";

const MAX_HELD_BYTES = 1024 * 1024;

/** The Workers runtime sends such a stream with a Content-Length, like any other body. */
declare const FixedLengthStream: new (bytes: number) => TransformStream<Uint8Array, Uint8Array>;

/**
 * A parameter for the SQL function `from_base64`, which is encoded only as it is written into the request. As a plain
 * string it would be held once more, and again in the driver's request, at two bytes a character after a single emoji.
 */
export class LongText {
  /** Gives the text's UTF-8 in small pieces, as often as it is called. */
  readonly pieces: () => Iterable<Buffer>;

  private constructor(pieces: () => Iterable<Buffer>) {
    this.pieces = pieces;
  }

  static of(text: string): LongText {
    return new LongText(function* () {
      for (const piece of piecesOf(text)) yield Buffer.from(piece);
    });
  }

  static written(write: (sink: JsonSink) => void): LongText {
    return new LongText(() => {
      const pieces: Buffer[] = [];
      write((piece) => pieces.push(Buffer.from(piece)));
      return pieces;
    });
  }

  static json(value: unknown): LongText {
    return LongText.written((sink) => writeJson(value, sink));
  }

  static canonicalJson(value: unknown): LongText {
    return LongText.written((sink) => writeCanonicalJson(value, sink));
  }
}

export interface LongRequest {
  bytes: number;
  pieces(): Generator<string>;
}

/** The body that the driver would send, for statements with a `LongText`. Their other parameters must be scalars. */
export function longRequest(statements: Statement[]): LongRequest | undefined {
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
  function* pieces(): Generator<string> {
    for (const part of parts) yield* part instanceof LongText ? base64Of(part) : [part];
  }
  return { bytes, pieces };
}

/** A body for one `fetch`. A large one is encoded only as it leaves, so that it is never held whole. */
export function bodyOf(request: LongRequest): string | ReadableStream<Uint8Array> {
  if (request.bytes <= MAX_HELD_BYTES) return [...request.pieces()].join("");
  const pieces = request.pieces();
  const stream = new ReadableStream<Uint8Array>({
    pull(controller): void {
      const next = pieces.next();
      if (next.done) controller.close();
      else controller.enqueue(Buffer.from(next.value));
    },
  });
  return stream.pipeThrough(new FixedLengthStream(request.bytes));
}

function base64Length(text: LongText): number {
  let bytes = 0;
  for (const piece of text.pieces()) bytes += piece.length;
  return 4 * Math.ceil(bytes / 3);
}

/** Base64 takes three bytes at a time, so what a piece leaves over goes with the next. */
function* base64Of(text: LongText): Generator<string> {
  let leftOver: Buffer = Buffer.alloc(0);
  for (const piece of text.pieces()) {
    const bytes = Buffer.concat([leftOver, piece]);
    const whole = bytes.length - (bytes.length % 3);
    if (whole > 0) yield bytes.toString("base64", 0, whole);
    leftOver = bytes.subarray(whole);
  }
  if (leftOver.length > 0) yield leftOver.toString("base64");
}
