import { checkSubmission, type Submission } from "../../core/record/submission.ts";
import type { Caller } from "../caller.ts";
import { invalidArgument, type Reply } from "../replies.ts";
import { submit } from "../targets/submit.ts";
import { present } from "./presentation.ts";

export async function submitObserved(
  caller: Caller,
  tool: string,
  submission: Submission & { client_request_id?: string },
): Promise<Reply> {
  // Alone among the formats, a batch has its limits checked before its request key.
  const refusal = "groups" in submission ? checkSubmission(submission) : undefined;
  if (refusal) return invalidArgument(refusal.detail, refusal.code);
  const reply = await submit(caller, tool, submission);
  return reply.status === "accepted" ? present(caller.responseMode, reply, ["evidence", "groups"]) : reply;
}
