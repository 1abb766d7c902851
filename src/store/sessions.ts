import * as z from "zod";
import type { Db } from "./database.ts";
import { findValue } from "./rows.ts";

/** For the caller's key. */
export async function insertSession(db: Db, tokenHash: string, days: number): Promise<void> {
  await db.query(z.unknown(), "select open_session($1, $2)", [tokenHash, days]);
}

export function findSessionKey(db: Db, tokenHash: string): Promise<string | undefined> {
  return findValue(db, z.string(), "select key_of_session($1) as value", [tokenHash]);
}

export async function deleteSession(db: Db, tokenHash: string): Promise<void> {
  await db.query(z.unknown(), "select end_session($1)", [tokenHash]);
}
