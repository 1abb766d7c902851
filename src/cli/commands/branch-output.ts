import * as z from "zod";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { parseReply } from "../remote/request.ts";
import { checkoutProject } from "../sync/checkout.ts";
import { printable, printNote, printPatches, printResult } from "../terminal/output.ts";
import { projectCommand } from "./options.ts";

const outputReply = z.object({ run: z.looseObject({ state: z.string(), output: z.string() }).nullable() });

export const branchOutputCommand = projectCommand("output")
  .description("print all that a check's latest run on a branch printed")
  .argument("<branch>")
  .argument("<check>")
  .action(async (branch: string, check: string, options: ProjectOptions) => {
    const project = (await checkoutProject(options, ".")).on(branch);
    const { run } = parseReply(outputReply, await project.request(project.inView("output", { check })));
    if (!run)
      throw new Error(`This key sees no run of "${check}" on ${branch}. \`patchdiff branch diff\` lists its checks.`);
    printResult(options.json, { status: "ok", project: project.name, branch, ...run }, []);
    if (options.json) return;
    printNote(printable(`Check ${check}: ${run.state}`));
    await printPatches(run.output);
  });
