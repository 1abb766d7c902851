// The WebSocket at /v1/projects/:project/bell. Each message but the answer to a ping is a ring.

import * as z from "zod";

export const listenRequest = z.object({ topic: z.enum(["runs", "mirror"]), runner_id: z.uuid().optional() });

/** The runtime answers it without waking the bell. */
export const KEEP_ALIVE = { ping: "ping", pong: "pong" };

const HOUR_MS = 3_600_000;

/** All that recurs does so on the hour, as the cron does, so that the database wakes once for all of it. */
export function msToNextHour(now: number): number {
  return HOUR_MS - (now % HOUR_MS);
}
