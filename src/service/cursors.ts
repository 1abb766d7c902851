import { Buffer } from "node:buffer";
import * as z from "zod";

export function encodeCursor(position: unknown): string {
  return Buffer.from(JSON.stringify(position)).toString("base64url");
}

/** An argument that takes a reply's `next_cursor` and yields the position inside it. */
export function cursorOf<Position>(position: z.ZodType<Position>): z.ZodType<Position, string> {
  return z.string().transform((cursor, context) => {
    try {
      return position.parse(JSON.parse(Buffer.from(cursor.slice(0, 16_384), "base64url").toString()));
    } catch {
      context.addIssue("not a cursor of this tool. Send next_cursor unchanged, or leave it out to start again");
      return z.NEVER;
    }
  });
}
