import { isDatabaseError } from "../../store/errors.ts";

const CONTENTION_LIMIT_MS = 20_000;
/** Postgres times each lock apart, and a writer queued behind another waits for two. Short waits keep the sum bounded. */
const LONGEST_WAIT_MS = 4000;

/** When a write that starts now gives up as busy. */
export function contentionDeadline(): number {
  return Date.now() + CONTENTION_LIMIT_MS;
}

/** Sends a write again each time that it times out on a lock, and so rolls back, until the deadline. */
export async function waitingForLocks<Result>(
  deadline: number,
  write: (lockTimeoutMs: number) => Promise<Result>,
): Promise<Result> {
  for (;;) {
    try {
      // A lock_timeout of 0 would mean no limit.
      return await write(Math.max(1, Math.min(LONGEST_WAIT_MS, deadline - Date.now())));
    } catch (error) {
      if (!isDatabaseError(error, "lock_timeout") || Date.now() >= deadline) throw error;
    }
  }
}
