import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { run } from "../../service/check/run.ts";
import { storableText } from "../../service/names.ts";
import { allow, branch, intent, outputOffset, project, requestKey, waitSeconds } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { runText } from "../text/changes.ts";

export default defineTool({
  name: "run",
  description:
    "Run a shell command on a fresh copy of the committed files, with dependencies and git history. Its changes are dropped unless you send intent: then they land as one commit, if it exits with 0.",
  effect: "runs and changes",
  input: z.strictObject({
    command: storableText.max(LIMITS.commandChars).optional().describe("For /bin/sh"),
    project,
    branch,
    intent: intent.optional().describe("Why to keep its changes"),
    client_request_id: requestKey.optional().describe("As in commit"),
    allow,
    run_id: z.int().positive().optional().describe("Wait on an earlier run or, with intent, keep its changes"),
    offset: outputOffset,
    wait_s: waitSeconds,
  }),
  example: { command: "git log -3 --oneline" },
  asText: runText,
  run,
});
