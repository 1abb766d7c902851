import * as z from "zod";
import type { Db } from "./database.ts";
import { isTrue } from "./rows.ts";

/** False for a runner that has made no claim. */
export function connectRunner(db: Db, project: string, runnerId: string, connectionId: string): Promise<boolean> {
  return isTrue(db, "select connect_runner($1, $2, $3) as value", [project, runnerId, connectionId]);
}

export async function disconnectRunner(db: Db, connectionId: string): Promise<void> {
  await db.query(z.unknown(), "select disconnect_runner($1)", [connectionId]);
}
