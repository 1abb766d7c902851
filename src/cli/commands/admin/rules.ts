import * as z from "zod";
import { rulesSchema } from "../../../core/wire/rules.ts";
import { adminRequest, tenantId } from "../../remote/admin.ts";
import type { AdminOptions } from "../../remote/endpoint.ts";
import { parseReply } from "../../remote/request.ts";
import { printResult } from "../../terminal/output.ts";
import { operatorCommand, TENANT_ARGUMENT } from "../options.ts";

const rulesReply = rulesSchema.extend({
  webhook: z.string().optional(),
  webhook_secret: z.string().optional(),
});

interface RulesOptions extends AdminOptions {
  require?: string[] | false;
  autoMerge?: boolean;
  protect?: string[] | false;
  unprotect?: string[];
  followOrigin?: boolean;
  webhook?: string | false;
}

export const rulesCommand = operatorCommand("rules")
  .description("show or change what a project's merges need; a rule that is not named stays")
  .argument(...TENANT_ARGUMENT)
  .argument("[project]", "the project's name", "default")
  .option("--require <checks>", "the checks that must pass, separated by commas", addNames)
  .option("--no-require", "require no check")
  .option("--auto-merge", "let a proposal merge without approval")
  .option("--no-auto-merge", "make a proposal wait for approval")
  .option("--protect <globs>", "more paths whose change always waits for approval, separated by commas", addNames)
  .option("--unprotect <globs>", "take these off that list, or exempt what they select", addNames)
  .option("--no-protect", "protect no path")
  .option("--follow-origin", "let only `patchdiff mirror` write main, and land branches on its origin")
  .option("--no-follow-origin", "make the project's main its own")
  .option("--webhook <url>", "where to post what happens to branches")
  .option("--no-webhook", "post nothing")
  .action(async (tenant: string, project: string, options: RulesOptions) => {
    if (["", ".", ".."].includes(project)) throw new Error(`"${project}" cannot name a project.`);
    const route = `tenants/${await tenantId(options, tenant)}/projects/${encodeURIComponent(project)}/rules`;
    let rules = parseReply(rulesReply, await adminRequest(options, route));
    const protected_paths = changedGlobs(rules.protected_paths, options);
    const webhook = options.webhook === false ? null : options.webhook;
    const follows_origin = options.followOrigin;
    if (
      [options.require, options.autoMerge, protected_paths, follows_origin, webhook].some(
        (named) => named !== undefined,
      )
    ) {
      const required_checks = options.require === false ? [] : (options.require ?? rules.required_checks);
      const body = {
        required_checks,
        auto_merge: options.autoMerge ?? rules.auto_merge,
        protected_paths,
        follows_origin,
        webhook,
      };
      rules = parseReply(rulesReply, await adminRequest(options, route, { method: "PUT", body }));
    }
    printResult(options.json, { status: "ok", ...rules }, [
      `Required checks: ${rules.required_checks.join(", ") || "none"}`,
      `Proposals: ${rules.auto_merge ? "merge without approval" : "wait for approval"}`,
      `Protected paths: ${rules.protected_paths.join(" ") || "none"}`,
      ...(rules.follows_origin ? ["Main follows an origin"] : []),
      ...(rules.webhook ? [`Webhook: ${rules.webhook}, signed with ${rules.webhook_secret}`] : []),
    ]);
  });

/** `--protect` adds to the list, so that naming one path does not drop the default ones. */
function changedGlobs(globs: string[], { protect, unprotect = [] }: RulesOptions): string[] | undefined {
  if (protect === false) return [];
  if (protect === undefined && unprotect.length === 0) return undefined;
  const named = [...(protect ?? []), ...unprotect];
  const kept = globs.filter((glob) => !named.includes(glob.replace(/^!/, "")));
  const exempted = unprotect.filter((glob) => !globs.includes(glob)).map((glob) => `!${glob}`);
  return [...kept, ...(protect ?? []), ...exempted];
}

/** A comma within a glob's braces separates nothing. */
function addNames(text: string, earlier: string[] | false | undefined): string[] {
  return [...(earlier || []), ...text.split(/,(?![^{]*\})/).map((name) => name.trim())];
}
