import * as z from "zod";
import { branchAction } from "../branch/actions.ts";
import type { Caller } from "../caller.ts";
import { branchName } from "../names.ts";

export const discardRequest = z.strictObject({
  branch: branchName,
  expected_position: z.int32().nonnegative(),
  client_request_id: z.uuid(),
  dry_run: z.boolean().optional(),
});

export function discardBranch(
  caller: Caller,
  project: string,
  request: z.infer<typeof discardRequest>,
): ReturnType<typeof branchAction> {
  return branchAction(caller, { ...request, project, action: "discard" });
}
