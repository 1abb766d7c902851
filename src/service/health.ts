import * as z from "zod";
import type { Db } from "../store/database.ts";
import { DatabaseError } from "../store/errors.ts";

/** Why the service cannot work, if it cannot. Every query checks the schema first. */
export async function healthProblem(db: Db): Promise<string | undefined> {
  try {
    await db.query(z.unknown(), "select");
    return undefined;
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    return error.kind === "other_schema"
      ? "The database has the schema of another release. Migrate it, or deploy the matching release."
      : "The database does not answer, or has not been migrated. Check DATABASE_URL.";
  }
}
