import * as z from "zod";
import type { Db } from "./database.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** An id in its stored spelling. Anything else is undefined, and so finds nothing, rather than failing a cast. */
export function asUuid(id: string | undefined): string | undefined {
  return id !== undefined && UUID.test(id) ? id.toLowerCase() : undefined;
}

export function asUuids(ids: string[]): string[] {
  return ids.flatMap((id) => asUuid(id) ?? []);
}

/** Parses rows whose one column is named `value`. */
export function valueRow<Value>(value: z.ZodType<Value>): z.ZodType<Value> {
  return z.object({ value }).transform((row) => row.value as Value);
}

/** The `value` of a statement's first row. Undefined if it has no row, or the value is null. */
export async function findValue<Value>(
  db: Db,
  value: z.ZodType<Value>,
  text: string,
  params?: unknown[],
): Promise<Value | undefined> {
  const [found] = await db.query(valueRow(value.nullable()), text, params);
  return found ?? undefined;
}

/** The `value` of a statement that always gives one. */
export async function loadValue<Value>(
  db: Db,
  value: z.ZodType<Value>,
  text: string,
  params?: unknown[],
): Promise<Value> {
  return value.parse(await findValue(db, z.unknown(), text, params));
}

export async function isTrue(db: Db, text: string, params?: unknown[]): Promise<boolean> {
  return (await findValue(db, z.boolean(), text, params)) === true;
}

/** A timestamp column, or one inside JSON, as ISO 8601 in UTC. */
export const timestamp = z.coerce.date().transform((date) => date.toISOString());

/** A bigint column, which the driver gives as text. */
export const sequenceNumber = z.coerce.number().int();

/** An aggregate over no rows is null. */
export function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** A column whose null is left out of replies. */
export function absentIfNull<Value>(value: z.ZodType<Value>): z.ZodType<Value | undefined> {
  return value.nullable().transform((found) => found ?? undefined);
}
