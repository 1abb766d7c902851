import { Command } from "commander";
import { adminRequest, listTenants, tenantId, tenantSchema } from "../../remote/admin.ts";
import type { AdminOptions } from "../../remote/endpoint.ts";
import { parseReply } from "../../remote/request.ts";
import { printResult, table } from "../../terminal/output.ts";
import { operatorCommand, TENANT_ARGUMENT } from "../options.ts";
import { identifier } from "../values.ts";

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

export const eraseCommand = operatorCommand("erase")
  .description("erase one file with its history, or a whole tenant, for good")
  .argument(...TENANT_ARGUMENT)
  .option("--target <target_file_id>", "the file to erase", identifier)
  .option("--whole-tenant", "erase the tenant, its keys and all its files")
  .action(async (tenant: string, options: AdminOptions & { target?: string; wholeTenant?: boolean }) => {
    const { target, wholeTenant = false } = options;
    // Never the tenant by default: a script's empty variable must not widen an erasure.
    if (wholeTenant === (target !== undefined)) throw new Error("Give either --target or --whole-tenant.");
    const tenant_id = await tenantId(options, tenant);
    const route = `tenants/${tenant_id}${target ? `/targets/${target}` : ""}`;
    await adminRequest(options, route, { method: "DELETE", repeatable: false });
    const erased = target ? `target ${target}` : `tenant ${tenant_id}`;
    printResult(options.json, { status: "ok", tenant_id, target_file_id: target ?? null }, [`Erased ${erased}.`]);
  });
