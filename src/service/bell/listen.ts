import type { WebSocket } from "@cloudflare/workers-types";
import type * as z from "zod";
import type { listenRequest } from "../../core/wire/bell.ts";
import { connectRunner } from "../../store/listeners.ts";
import type { Caller } from "../caller.ts";
import { scopeFailure } from "../key-scope.ts";
import { type Failure, failure, invalidArgument } from "../replies.ts";

/** A socket for a runner or the mirror. */
export async function listen(
  caller: Caller,
  project: string,
  { topic, runner_id }: z.infer<typeof listenRequest>,
): Promise<{ socket: WebSocket } | Failure> {
  const outside = scopeFailure(caller, project, []);
  if (outside) return outside;
  if (caller.key.path_prefix !== null || (runner_id && !caller.key.runner)) {
    return invalidArgument("Only a key that sees the whole project may listen, and only a runner's as a runner.");
  }
  const connectionId = runner_id && crypto.randomUUID();
  const socket = await caller.bell(project).listen(topic, connectionId);
  if (!socket) return failure("busy", "busy", "The bell cannot be reached. Poll, and connect again later.");
  if (runner_id && connectionId && !(await connectRunner(caller.db, project, runner_id, connectionId))) {
    socket.accept();
    socket.close(1000);
    return invalidArgument("No runner has this runner_id. Send a claim first.");
  }
  return { socket };
}
