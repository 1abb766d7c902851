import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { describeError, failureOf } from "../service/failures.ts";
import { type Failure, failure, isFailure } from "../service/replies.ts";
import type { AppEnv } from "./context.ts";

const HTTP_STATUS: Record<Failure["status"], ContentfulStatusCode> = {
  invalid_argument: 400,
  not_found: 404,
  rejected: 409,
  busy: 503,
  outcome_unknown: 503,
  failed: 503,
};

/** Ends the request with a JSON error, in the same shape as a tool's failure. */
export class HttpFailure extends Error {
  readonly failure: Failure;
  readonly httpStatus: ContentfulStatusCode;
  readonly headers: Record<string, string>;

  constructor(reply: Failure, httpStatus = HTTP_STATUS[reply.status], headers: Record<string, string> = {}) {
    super(reply.code);
    this.failure = reply;
    this.httpStatus = httpStatus;
    this.headers = headers;
  }
}

export function notFound(detail: string): HttpFailure {
  return new HttpFailure(failure("not_found", "not_found", detail));
}

export function orThrow<Result extends object>(outcome: Result | Failure): Result {
  if (isFailure(outcome)) throw new HttpFailure(outcome);
  return outcome;
}

export function answerError(error: Error, c: Context<AppEnv>): Response {
  if (error instanceof HTTPException) return error.getResponse();
  const { failure: reply, httpStatus, headers } = noteFailure(error, c);
  return c.json(reply, httpStatus, headers);
}

/** What to answer for anything thrown. It also goes into the request's log line. */
export function noteFailure(error: unknown, c: Context<AppEnv>): HttpFailure {
  if (error instanceof HttpFailure) {
    c.set("summary", { tool: c.var.summary?.tool, outcome: error.failure.status, code: error.failure.code });
    return error;
  }
  const reply = failureOf(error);
  c.set("summary", { tool: c.var.summary?.tool, outcome: reply.status, code: reply.code, error: describeError(error) });
  return new HttpFailure(reply, reply.code === "internal_error" ? 500 : undefined);
}
