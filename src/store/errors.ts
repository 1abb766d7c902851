import { NeonDbError } from "@neondatabase/serverless";
import * as z from "zod";

export type DatabaseErrorKind =
  /** The database has the schema of another release, and ran nothing. */
  | "other_schema"
  | "key_refused"
  | "version_withheld"
  | "runner_key"
  | "branch_required"
  | "branch_not_yours"
  | "branch_closed"
  | "branch_too_large"
  | "landing"
  | "too_much_text"
  /** The request or its reply was too large for Neon, which ran nothing or rolled it back. */
  | "too_large_to_send"
  | "stored_text_damaged"
  /** Its disk is, or Neon's limit on its size is reached. */
  | "full"
  | "lock_timeout"
  /** Rolled back, so that the decision can be made again with the retired names looked up. */
  | "names_unseen"
  /** Rolled back because of a rival; trying again may succeed. */
  | "lost_race"
  /** Never started, or rolled back for any other reason. */
  | "refused"
  /** No answer from Postgres, so a write may or may not have committed. */
  | "unreachable";

const KIND_OF_SQLSTATE: Record<string, DatabaseErrorKind> = {
  PD401: "key_refused",
  PD403: "version_withheld",
  PD412: "names_unseen",
  PD413: "too_much_text",
  PD420: "branch_required",
  PD421: "branch_not_yours",
  PD422: "branch_closed",
  PD423: "branch_too_large",
  PD424: "runner_key",
  PD425: "landing",
  PD500: "stored_text_damaged",
  PD503: "other_schema",
  "53100": "full",
  "55P03": "lock_timeout",
  "23505": "lost_race",
  "40001": "lost_race",
  "40P01": "lost_race",
};

/** Connection failures, shutdowns, system and internal errors can all strike during COMMIT. */
const OUTCOME_UNKNOWN = /^(08|57P|58|XX|40003)/;

/** Postgres is starting up, has no free connection, or refuses the login or the database's name. */
const CONNECTION_REFUSED = /^(57P03|53300|28...|3D000)$/;

/** Why Neon's proxy or pooler gave a request no connection. They have no SQLSTATEs of their own, only these words. */
const TURNED_AWAY: Record<string, RegExp> = {
  "no compute": /^(Control plane request failed|Couldn't connect to compute node|The (requested )?endpoint )/,
  "too many connections": /^(Too many connections|Failed to acquire permit|no more connections|query_wait_timeout)/,
  "wrong password": /^password authentication failed/,
  "address not allowed": /^This (IP address|connection is trying to access this endpoint from a blocked network)/,
  "over quota": /^Your [\w ]+ has exceeded the [\w ]+ quota/,
};
/** What the proxy and the pooler put in place of a SQLSTATE. With any other, the words are Postgres's. */
const NO_SQLSTATE = ["", "XX000", "08P01"];

const TOO_LARGE_STATUSES = [413, 507];

const errorBody = z.object({ message: z.string(), code: z.string().optional() });

/** The driver reads the body of a 400. That of any other status it only quotes, and the SQLSTATE is in there. */
function answerOf(cause: unknown): { status?: number; message: string; code?: string } {
  if (!(cause instanceof NeonDbError)) return { message: "", code: "" };
  const [, status, body = ""] = /^Server error \(HTTP status (\d+)\): (.*)/s.exec(cause.message) ?? [];
  if (cause.code || !status) return { message: cause.message, code: cause.code ?? "" };
  try {
    return { status: Number(status), ...errorBody.parse(JSON.parse(body)) };
  } catch {
    return { status: Number(status), message: "" };
  }
}

function classify(cause: unknown): { kind: DatabaseErrorKind; clue?: string; neverRan?: true } {
  const answer = answerOf(cause);
  const { status, message, code = "" } = answer;
  const clue = code || (status ? `HTTP status ${status}` : undefined);
  if (status && TOO_LARGE_STATUSES.includes(status)) return { kind: "too_large_to_send", clue };
  if (CONNECTION_REFUSED.test(code)) return { kind: "refused", clue, neverRan: true };
  const [reason] = Object.entries(TURNED_AWAY).find(([, words]) => words.test(message)) ?? [];
  if (reason && NO_SQLSTATE.includes(code)) return { kind: "refused", clue: reason, neverRan: true };
  // The proxy, whose errors always have a `code`, answers 500 only before it has a connection, or after a rollback.
  // Whatever fails later, COMMIT included, is a 400.
  if (status === 500 && answer.code !== undefined) return { kind: "refused", clue, neverRan: true };
  if (!code || OUTCOME_UNKNOWN.test(code)) return { kind: "unreachable", clue };
  return { kind: KIND_OF_SQLSTATE[code] ?? "refused", clue };
}

/** Its message is only the kind and a clue: Postgres's own can quote document text, and must not be logged. */
export class DatabaseError extends Error {
  override readonly name = "DatabaseError";
  readonly kind: DatabaseErrorKind;
  /** Whether the statement surely never ran, so that even a write may be sent again. */
  readonly neverRan: boolean;

  constructor(cause: unknown) {
    const { kind, clue, neverRan = false } = classify(cause);
    super(clue ? `${kind} (${clue})` : kind, { cause });
    this.kind = kind;
    this.neverRan = neverRan;
  }
}

export function isDatabaseError(error: unknown, kind: DatabaseErrorKind): boolean {
  return error instanceof DatabaseError && error.kind === kind;
}
