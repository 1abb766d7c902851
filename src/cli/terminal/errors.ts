/** A refusal whose `code` a program may act on: the service's, or the command's own. */
export class Refusal extends Error {
  readonly code: string;

  constructor({ code, failure_detail }: { code: string; failure_detail: string }) {
    super(failure_detail);
    this.code = code;
  }
}

/** The folder or the project moved on after it was read. Reading both again is the cure. */
export class StaleError extends Error {}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
