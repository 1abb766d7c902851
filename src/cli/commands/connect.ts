import { Option } from "commander";
import * as z from "zod";
import { adminRequest, tenantId } from "../remote/admin.ts";
import { type AdminOptions, findEndpoint } from "../remote/endpoint.ts";
import { parseReply } from "../remote/request.ts";
import { printNote, printResult } from "../terminal/output.ts";
import { HOSTS, type Host } from "./hosts.ts";
import { operatorCommand } from "./options.ts";

interface ConnectOptions extends AdminOptions {
  host: string;
  tenant: string;
  project?: string;
}

export const connectCommand = operatorCommand("connect")
  .summary("make a key for an agent, and print its host's configuration")
  .description("Make a key that works on its own branch, and print the MCP configuration with which a host uses it.")
  .argument("<name>", "the agent's name in history, and its branch's")
  .addOption(new Option("--host <host>", "the agent's program").choices(Object.keys(HOSTS)).makeOptionMandatory())
  .option("--tenant <tenant>", "a tenant's id or name", "local")
  .option("-p, --project <name>", "the only project that it sees (default: all)")
  .action(async (name: string, options: ConnectOptions) => {
    const host = HOSTS[options.host] as Host;
    const { project } = options;
    const body = { name, project, branches_only: true, response_mode: "text", max_reply_bytes: host.maxReplyBytes };
    const route = `tenants/${await tenantId(options, options.tenant)}/keys`;
    const reply = await adminRequest(options, route, { body, repeatable: false });
    const issued = parseReply(z.looseObject({ key_id: z.string(), key: z.string() }), reply);

    const { url } = findEndpoint({ url: options.url, token: options.adminToken }, "admin_token");
    const configuration = host.configuration(`${url}/mcp`, { Authorization: `Bearer ${issued.key}` });
    if (!options.json) printNote(`Created key ${issued.key_id}. Add this to ${host.place}, and keep it out of git.`);
    printResult(options.json, { status: "ok", ...issued, configuration }, configuration.split("\n"));
  });
