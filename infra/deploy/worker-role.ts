import pg from "pg";
import { WORKER_ROLE } from "../local/database.ts";
import { withClient } from "../migrate.ts";

/** Postgres says 28P01. Neon's proxy checks passwords itself, and gives all of its errors the code XX000. */
function isWrongPassword(cause: unknown): boolean {
  if (!(cause instanceof pg.DatabaseError)) return false;
  return cause.code === "28P01" || (cause.code === "XX000" && cause.message.includes("password authentication failed"));
}

/** How the Worker's role stands towards the password in `workerUrl`. Changes nothing. */
export async function checkLogin(ownerUrl: string, workerUrl: string): Promise<"none" | "works" | "differs"> {
  const { rows } = await withClient(ownerUrl, (client) =>
    client.query<{ can_log_in: boolean; privileged: boolean }>(
      `select rolcanlogin as can_log_in,
              rolsuper or rolbypassrls or exists (select from pg_auth_members where member = r.oid) as privileged
         from pg_roles r where rolname = $1`,
      [WORKER_ROLE],
    ),
  );
  if (rows[0]?.privileged) {
    throw new Error(
      `The role ${WORKER_ROLE} has rights that could let one tenant see another, as any role made in ` +
        "Neon's console has. Delete it there; this command makes its own.",
    );
  }
  if (!rows[0]?.can_log_in) return "none";
  try {
    return await withClient(workerUrl, async () => "works" as const);
  } catch (error) {
    if (error instanceof Error && isWrongPassword(error.cause)) return "differs";
    throw error;
  }
}

/** The password goes as plain text within TLS, because Neon refuses a hashed one. */
export async function setLogin(ownerUrl: string, workerUrl: string): Promise<void> {
  const password = pg.escapeLiteral(new URL(workerUrl).password);
  await withClient(ownerUrl, (client) => client.query(`alter role ${WORKER_ROLE} login password ${password}`));
}
