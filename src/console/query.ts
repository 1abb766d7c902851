import type { Context } from "hono";
import { z } from "zod";
import { storableText } from "../service/names.ts";
import { parseInput } from "../web/body.ts";

export const queryText = storableText.max(1024);
/** Fits a Postgres integer. */
export const queryCount = z.coerce.number().int().min(0).max(2_147_483_647);
export const pageNumber = queryCount.min(1).default(1);
export const diffPosition = z.object({ file: queryCount.default(0), row: queryCount.default(0) });

/** A form sends its blank fields too; they count as absent. */
export function parseQuery<Schema extends z.ZodType>(c: Context, schema: Schema): z.output<Schema> {
  return parseInput(schema, Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== "")));
}

export async function readForm(c: Context): Promise<Record<string, string>> {
  return Object.fromEntries(new URLSearchParams(await c.req.text()));
}
