import { createHash, hash } from "node:crypto";
import { piecesOf } from "./offsets.ts";

/** Lowercase hexadecimal SHA-256 of the bytes, or of the text's in UTF-8. */
export function sha256(text: string | Uint8Array): string {
  if (typeof text !== "string") return hash("sha256", text);
  const running = createHash("sha256");
  // In pieces, since each is first copied to a buffer.
  for (const piece of piecesOf(text)) running.update(piece);
  return running.digest("hex");
}
