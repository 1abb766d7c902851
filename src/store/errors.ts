import { NeonDbError } from "@neondatabase/serverless";

export type DatabaseErrorKind =
  | "key_refused"
  | "version_withheld"
  | "too_much_text"
  | "stored_text_damaged"
  | "lock_timeout"
  /** Rolled back because of a rival; trying again may succeed. */
  | "lost_race"
  /** Never started, or rolled back for any other reason. */
  | "refused"
  /** No answer from Postgres, so a write may or may not have committed. */
  | "unreachable";

const KIND_OF_SQLSTATE: Record<string, DatabaseErrorKind> = {
  PD401: "key_refused",
  PD403: "version_withheld",
  PD413: "too_much_text",
  PD500: "stored_text_damaged",
  "55P03": "lock_timeout",
  "23505": "lost_race",
  "40001": "lost_race",
  "40P01": "lost_race",
};

/** Connection failures, shutdowns, system and internal errors can all strike during COMMIT. */
const OUTCOME_UNKNOWN = /^(08|57P|58|XX|40003)/;

/** Neon's proxy failed to wake or reach the compute. It says so with a 500, and so with no SQLSTATE. */
const NEVER_CONNECTED =
  /^Server error \(HTTP status 5\d\d\).*"message":"(Control plane request failed|Couldn't connect to compute node|Failed to acquire permit to connect)/;

/** Postgres is starting up or has no free connection. */
const CONNECTION_REFUSED = ["57P03", "53300"];

/** Whether the statement surely never ran, so that even a write may be sent again. */
export function neverRan(cause: unknown): boolean {
  if (!(cause instanceof NeonDbError)) return false;
  return cause.code ? CONNECTION_REFUSED.includes(cause.code) : NEVER_CONNECTED.test(cause.message);
}

function kindOf(cause: unknown, sqlState: string | undefined): DatabaseErrorKind {
  if (neverRan(cause)) return "refused";
  if (!sqlState || OUTCOME_UNKNOWN.test(sqlState)) return "unreachable";
  return KIND_OF_SQLSTATE[sqlState] ?? "refused";
}

/** Its message is only the kind and a status code: Postgres's own can quote document text, and must not be logged. */
export class DatabaseError extends Error {
  override readonly name = "DatabaseError";
  readonly kind: DatabaseErrorKind;

  constructor(cause: unknown) {
    const sqlState = cause instanceof NeonDbError ? cause.code : undefined;
    const httpStatus =
      cause instanceof NeonDbError ? /^Server error \((HTTP status \d+)/.exec(cause.message)?.[1] : undefined;
    const kind = kindOf(cause, sqlState);
    const clue = sqlState || httpStatus;
    super(clue ? `${kind} (${clue})` : kind, { cause });
    this.kind = kind;
  }
}

export function isDatabaseError(error: unknown, kind: DatabaseErrorKind): boolean {
  return error instanceof DatabaseError && error.kind === kind;
}
