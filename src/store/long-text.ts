import { Buffer } from "node:buffer";
import { writeJson } from "../core/record/canonical-json.ts";

/**
 * Text as the SQL function `from_base64` takes it. One emoji in any plain parameter would make V8 hold the driver's
 * whole request at two bytes a character. Latin-1 would be smaller, but PGlite cannot convert between encodings.
 */
export type LongText = string & { readonly encoding: "base64" };

export function encodeText(text: string): LongText {
  return Buffer.from(text).toString("base64") as LongText;
}

export function encodeJson(value: unknown): LongText {
  const pieces: Buffer[] = [];
  writeJson(value, (piece) => pieces.push(Buffer.from(piece)));
  return Buffer.concat(pieces).toString("base64") as LongText;
}
