// Several chunks in one body: each is its length, in four bytes with the highest first, and then its bytes.

import { Buffer } from "node:buffer";

const FRAME_HEAD_BYTES = 4;

export function framed(chunks: Uint8Array[]): Buffer<ArrayBuffer> {
  const body = Buffer.alloc(chunks.reduce((sum, { length }) => sum + FRAME_HEAD_BYTES + length, 0));
  let at = 0;
  for (const chunk of chunks) {
    at = body.writeUInt32BE(chunk.length, at);
    body.set(chunk, at);
    at += chunk.length;
  }
  return body;
}

/** Undefined if the body ends within a frame. It stops at `most`, since an empty chunk takes far more than its four bytes. */
export function unframed(body: Buffer, most: number = Infinity): Buffer[] | undefined {
  const chunks: Buffer[] = [];
  for (let at = 0; at < body.length && chunks.length < most; ) {
    const start = at + FRAME_HEAD_BYTES;
    if (start > body.length) return undefined;
    at = start + body.readUInt32BE(at);
    if (at > body.length) return undefined;
    chunks.push(body.subarray(start, at));
  }
  return chunks;
}
