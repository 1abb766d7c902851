import { Command } from "commander";
import * as z from "zod";
import { adminRequest, tenantId } from "../../remote/admin.ts";
import type { AdminOptions } from "../../remote/endpoint.ts";
import { parseReply } from "../../remote/request.ts";
import { printNote, printResult, table } from "../../terminal/output.ts";
import { operatorCommand, TENANT_ARGUMENT } from "../options.ts";
import { identifier, wholeNumber } from "../values.ts";

const COLUMNS =
  "key_id name profile read_only branches_only bypass_rules project path_prefix expires_at revoked_at last_used_at".split(
    " ",
  );

interface KeyOptions extends AdminOptions {
  profile?: string;
  readOnly?: boolean;
  branchesOnly?: boolean;
  bypassRules?: boolean;
  runner?: boolean;
  mirror?: boolean;
  gitAuthor?: string;
  project?: string;
  pathPrefix?: string;
  responseMode?: string;
  maxReplyBytes?: number;
  expiresAt?: string;
}

const list = operatorCommand("list")
  .description("list a tenant's keys, with their last use")
  .argument(...TENANT_ARGUMENT)
  .action(async (tenant: string, options: AdminOptions) => {
    const reply = await adminRequest(options, await keysRoute(options, tenant));
    const { keys } = parseReply(z.object({ keys: z.looseObject({}).array() }), reply);
    printResult(options.json, { status: "ok", keys }, table(keys, COLUMNS));
  });

const create = operatorCommand("create")
  .description("create a key, and print it this once")
  .argument(...TENANT_ARGUMENT)
  .argument("<name>", "what history shows as the author")
  .option("--profile <profile>", "agent (default), observed, observed_v2 or full")
  .option("--branches-only", "it works on a branch named after it, and cannot write main")
  .option("--bypass-rules", "it may write main directly, even where checks are required")
  .option("--read-only", "without the tools that write")
  .option("--git-author <author>", "its commits' author in git, as 'Name <address>'")
  .option("--runner", "for `patchdiff runner`: it reads files and reports the results of checks")
  .option("--mirror", "for `patchdiff mirror`: it writes main with the origin's commits")
  .option("--project <name>", "the only project that it sees")
  .option("--path-prefix <folder>", "the only folder that it sees")
  .option("--response-mode <mode>", "text (best for a model), detailed (JSON, the default) or compact")
  .option("--max-reply-bytes <bytes>", "the longest reply that its host shows whole", wholeNumber)
  .option("--expires-at <time>", "an ISO 8601 time with an offset")
  .action(async (tenant: string, name: string, options: KeyOptions) => {
    const body = {
      name,
      profile: options.profile,
      read_only: options.readOnly,
      branches_only: options.branchesOnly,
      bypass_rules: options.bypassRules,
      runner: options.runner,
      mirror: options.mirror,
      git_author: options.gitAuthor,
      project: options.project,
      path_prefix: options.pathPrefix,
      response_mode: options.responseMode,
      max_reply_bytes: options.maxReplyBytes,
      expires_at: options.expiresAt,
    };
    const reply = await adminRequest(options, await keysRoute(options, tenant), { body, repeatable: false });
    const issued = parseReply(z.looseObject({ key_id: z.string(), key: z.string() }), reply);
    if (!options.json) printNote(`Created key ${issued.key_id}. It cannot be shown again.`);
    printResult(options.json, { status: "ok", ...issued }, [issued.key]);
  });

const revoke = operatorCommand("revoke")
  .description("revoke a key, from its next call on")
  .argument(...TENANT_ARGUMENT)
  .argument("<key_id>", "as `keys list` shows it", identifier)
  .action(async (tenant: string, key_id: string, options: AdminOptions) => {
    await adminRequest(options, `${await keysRoute(options, tenant)}/${key_id}`, { method: "DELETE" });
    printResult(options.json, { status: "ok", key_id }, [`Revoked key ${key_id}.`]);
  });

export const keysCommand = new Command("keys")
  .description("list, create and revoke API keys")
  .addCommand(list)
  .addCommand(create)
  .addCommand(revoke);

async function keysRoute(options: AdminOptions, tenant: string): Promise<string> {
  return `tenants/${await tenantId(options, tenant)}/keys`;
}
