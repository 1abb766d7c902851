import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { ACTIONS, branchAction } from "../../service/branch/actions.ts";
import { branchCursor } from "../../service/branch/describe.ts";
import { branchName, storableText } from "../../service/names.ts";
import {
  allow,
  branch,
  intent,
  NEXT_CURSOR,
  position,
  project,
  requestKey,
  waitSeconds,
} from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { branchText } from "../text/changes.ts";

export default defineTool({
  name: "branch",
  description:
    "Branches are private: the first commit with branch opens one. diff shows its work, conflicts and review. " +
    "update brings main in, with conflict markers to commit away. merge lands it on main, or asks for approval; " +
    "wait gives the outcome, or new comments.",
  effect: "reads and changes",
  input: z.strictObject({
    action: z.enum(ACTIONS).describe("What to do"),
    project,
    branch,
    message: intent.pipe(storableText).optional().describe("For merge, decline or comment"),
    expected_position: position.describe("The branch's, as reviewed"),
    keep: z.array(storableText).max(LIMITS.branchFiles).optional().describe("Paths to merge as this branch has them"),
    allow: allow.describe("As in commit"),
    from: branchName.optional().describe("For open: the branch to copy"),
    since_position: position.describe("For diff"),
    path: storableText.optional().describe("For comment"),
    line: z.int32().nonnegative().optional().describe("For comment"),
    comment_id: z.string().optional().describe("To reply to"),
    resolve: z.boolean().optional().describe("Close that thread"),
    wait_s: waitSeconds,
    client_request_id: requestKey.optional().describe("As in commit"),
    cursor: branchCursor.optional().describe(NEXT_CURSOR),
  }),
  example: { action: "merge", branch: "fix-login", message: "Fix the login" },
  asText: branchText,
  run: (caller, input) => branchAction(caller, input),
});
