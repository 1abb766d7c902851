import { Command } from "commander";
import { adminRequest, listTenants, tenantSchema } from "../../remote/admin.ts";
import type { AdminOptions } from "../../remote/endpoint.ts";
import { parseReply } from "../../remote/request.ts";
import { printResult, table } from "../../terminal/output.ts";
import { operatorCommand } from "../options.ts";

const list = operatorCommand("list")
  .description("list the tenants")
  .action(async (options: AdminOptions) => {
    const tenants = await listTenants(options);
    printResult(options.json, { status: "ok", tenants }, table(tenants, ["tenant_id", "name", "created_at"]));
  });

const create = operatorCommand("create")
  .description("create a tenant, and print its id")
  .argument("<name>")
  .action(async (name: string, options: AdminOptions) => {
    const reply = await adminRequest(options, "tenants", { body: { name }, repeatable: false });
    const tenant = parseReply(tenantSchema, reply);
    printResult(options.json, { status: "ok", ...tenant }, [tenant.tenant_id]);
  });

export const tenantsCommand = new Command("tenants")
  .description("list and create tenants")
  .addCommand(list)
  .addCommand(create);
