import { createHash } from "node:crypto";
import { piecesOf } from "./offsets.ts";

/** Lowercase hexadecimal SHA-256 of the text's UTF-8 bytes. */
export function sha256(text: string): string {
  const hash = createHash("sha256");
  // In pieces, since each is first copied to a buffer.
  for (const piece of piecesOf(text)) hash.update(piece);
  return hash.digest("hex");
}
