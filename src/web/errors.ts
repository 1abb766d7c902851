import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { describeError, failureOf } from "../service/failures.ts";
import { type Failure, failure } from "../service/replies.ts";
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

export function answerError(error: Error, c: Context<AppEnv>): Response {
  if (error instanceof HTTPException) return error.getResponse();
  if (error instanceof HttpFailure) {
    c.set("summary", { tool: c.var.summary?.tool, outcome: error.failure.status, code: error.failure.code });
    return c.json(error.failure, error.httpStatus, error.headers);
  }
  const reply = failureOf(error);
  c.set("summary", { tool: c.var.summary?.tool, outcome: reply.status, code: reply.code, error: describeError(error) });
  return c.json(reply, reply.code === "internal_error" ? 500 : HTTP_STATUS[reply.status]);
}
