import * as z from "zod";
import { type AdminOptions, findEndpoint } from "./endpoint.ts";
import { parseReply, type RequestOptions, request } from "./request.ts";

export const tenantSchema = z.looseObject({ tenant_id: z.string(), name: z.string() });

/** The admin API, as the operator's token reaches it. */
export function adminRequest(options: AdminOptions, path: string, how: RequestOptions = {}): Promise<string> {
  const endpoint = findEndpoint({ url: options.url, token: options.adminToken }, "admin_token");
  return request(endpoint, `/admin/${path}`, how);
}

export async function listTenants(options: AdminOptions): Promise<z.infer<typeof tenantSchema>[]> {
  return parseReply(z.object({ tenants: tenantSchema.array() }), await adminRequest(options, "tenants")).tenants;
}

/** The id of the tenant that has this id or, failing that, this name. */
export async function tenantId(options: AdminOptions, idOrName: string): Promise<string> {
  if (z.guid().safeParse(idOrName).success) return idOrName;
  const ids = (await listTenants(options)).flatMap(({ tenant_id, name }) => (name === idOrName ? [tenant_id] : []));
  if (ids.length > 1) throw new Error(`Several tenants are named "${idOrName}". Give one id: ${ids.join(", ")}.`);
  if (!ids[0]) throw new Error(`No tenant is named "${idOrName}". \`patchdiff admin tenants list\` shows them.`);
  return ids[0];
}
