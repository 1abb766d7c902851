import { z } from "zod";
import { adminRequest, tenantId } from "../../remote/admin.ts";
import type { AdminOptions } from "../../remote/endpoint.ts";
import { parseReply } from "../../remote/request.ts";
import { printResult } from "../../terminal/output.ts";
import { operatorCommand, TENANT_ARGUMENT } from "../options.ts";

const rulesSchema = z.object({ required_checks: z.string().array(), auto_merge: z.boolean() });

interface RulesOptions extends AdminOptions {
  require?: string[] | false;
  autoMerge?: boolean;
}

export const rulesCommand = operatorCommand("rules")
  .description("show or change what a project's merges need; a rule that is not named stays")
  .argument(...TENANT_ARGUMENT)
  .argument("[project]", "the project's name", "default")
  .option("--require <checks>", "the checks that must pass, separated by commas", addNames)
  .option("--no-require", "require no check")
  .option("--auto-merge", "let a proposal merge without approval")
  .option("--no-auto-merge", "make a proposal wait for approval")
  .action(async (tenant: string, project: string, options: RulesOptions) => {
    if (["", ".", ".."].includes(project)) throw new Error(`"${project}" cannot name a project.`);
    const route = `tenants/${await tenantId(options, tenant)}/projects/${encodeURIComponent(project)}/rules`;
    let rules = parseReply(rulesSchema, await adminRequest(options, route));
    if (options.require !== undefined || options.autoMerge !== undefined) {
      const required_checks = options.require === false ? [] : (options.require ?? rules.required_checks);
      const body = { required_checks, auto_merge: options.autoMerge ?? rules.auto_merge };
      rules = parseReply(rulesSchema, await adminRequest(options, route, { method: "PUT", body }));
    }
    printResult(options.json, { status: "ok", ...rules }, [
      `Required checks: ${rules.required_checks.join(", ") || "none"}`,
      `Proposals: ${rules.auto_merge ? "merge without approval" : "wait for approval"}`,
    ]);
  });

function addNames(text: string, earlier: string[] | false | undefined): string[] {
  return [...(earlier || []), ...text.split(",").map((name) => name.trim())];
}
