/** What a tool answers: one JSON object. */
export interface Reply {
  status: string;
  [field: string]: unknown;
}

const FAILURE_STATUSES = ["rejected", "invalid_argument", "not_found", "busy", "outcome_unknown", "failed"] as const;

export interface Failure extends Reply {
  status: (typeof FAILURE_STATUSES)[number];
  code: string;
  /** Says what to do next. */
  failure_detail: string;
}

/** A step that can fail: by default, the whole call. */
export type Outcome<Fields extends object, Cause = Failure> = ({ ok: true } & Fields) | { ok: false; failure: Cause };

export function isFailure(reply: object): reply is Failure {
  return "status" in reply && FAILURE_STATUSES.some((status) => status === reply.status);
}

export function failure(status: Failure["status"], code: string, detail: string, fields: object = {}): Failure {
  const reason = status === "rejected" ? { failure_reason: code } : {};
  return { status, ...reason, code, failure_detail: detail, ...fields };
}

export function invalidArgument(detail: string, code = "invalid_argument"): Failure {
  return failure("invalid_argument", code, detail);
}

export function targetNotFound(): Failure {
  const detail = "No target has this target_file_id. Check the id; if the file was deleted, import or restore it.";
  return failure("not_found", "target_not_found", detail);
}
