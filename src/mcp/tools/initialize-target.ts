import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import { projectName } from "../../service/names.ts";
import { initializeTarget } from "../../service/targets/initialize.ts";
import { defineTool } from "../definition/tool.ts";

export default defineTool({
  name: "initialize_target",
  description:
    "Import a text file of up to 4 MiB as a new target at version 0. It is stored with LF line endings; export can restore the original ones.",
  effect: "adds",
  input: z.strictObject({
    filename: z
      .string()
      .min(1)
      .refine((name) => utf8Length(name) <= LIMITS.pathBytes, `longer than ${LIMITS.pathBytes} bytes. Shorten it`)
      .describe("Its extension picks the language. With project, a path that is unique there."),
    content: z.string().describe("The whole text. May be empty."),
    content_type: z
      .string()
      .max(255)
      .default("text/plain")
      .describe("Picks the language where the extension does not."),
    project: projectName.optional().describe("The project to put it in. Without one, each call makes a new target."),
  }),
  example: { filename: "settings.py", content: "timeout = 30\n" },
  run: initializeTarget,
});
