import * as z from "zod";
import { keyScopeSchema } from "../../core/wire/v1.ts";
import { type Endpoint, findEndpoint, type ProjectOptions } from "./endpoint.ts";
import { openProject, type RemoteProject } from "./project.ts";
import { parseReply, request } from "./request.ts";

type Role = "runner" | "mirror";

/** The project with the given key or, beside a local `serve`, with one of that role that lasts until `cleanup`. */
export async function openAs(
  role: Role,
  options: ProjectOptions,
  cleanup: AsyncDisposableStack,
): Promise<{ project: RemoteProject; url: string }> {
  const found = findEndpoint({ url: options.url, token: options.apiKey }, "api_key");
  const { url, token } = options.apiKey ? found : await borrowKey(role, found, options.project ?? "default", cleanup);
  return { project: await openProject({ ...options, url, apiKey: token }, "."), url };
}

async function borrowKey(
  role: Role,
  local: Endpoint,
  project: string,
  cleanup: AsyncDisposableStack,
): Promise<Endpoint> {
  const admin = findEndpoint({ url: local.url }, "admin_token");
  const { tenant_id } = parseReply(keyScopeSchema, await request(local, "/v1/key"));
  const route = `/admin/tenants/${tenant_id}/keys`;
  const reply = await request(admin, route, { body: { name: role, [role]: true, project }, repeatable: false });
  const { key_id, key } = parseReply(z.object({ key_id: z.string(), key: z.string() }), reply);
  // If `serve` has stopped first, the key stays, but nobody holds it.
  cleanup.defer(async () => void (await request(admin, `${route}/${key_id}`, { method: "DELETE" }).catch(() => {})));
  return { url: local.url, token: key };
}
