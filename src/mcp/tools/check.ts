import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { check } from "../../service/check/check.ts";
import { storableText } from "../../service/names.ts";
import { branch, outputOffset, project, waitSeconds } from "../definition/fields.ts";
import { defineTool } from "../definition/tool.ts";
import { checkText } from "../text/changes.ts";

export default defineTool({
  name: "check",
  description: "Run tests or another check on the committed files.",
  effect: "runs",
  input: z.strictObject({
    name: storableText.max(64).optional().describe("Omit to list the checks"),
    project,
    branch,
    paths: z.array(storableText).max(LIMITS.filesPerRead).optional().describe("Only these files or folders"),
    rerun: z.boolean().optional().describe("Ignore an earlier result"),
    offset: outputOffset,
    wait_s: waitSeconds,
  }),
  example: {},
  asText: checkText,
  run: check,
});
