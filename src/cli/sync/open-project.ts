import { keyScopeSchema } from "../../core/wire/v1.ts";
import { findEndpoint, type ProjectOptions } from "../remote/endpoint.ts";
import { RemoteProject } from "../remote/project.ts";
import { parseReply, request } from "../remote/request.ts";
import { followedProjects } from "./state.ts";

export async function openProject(options: ProjectOptions, dir: string): Promise<RemoteProject> {
  const endpoint = findEndpoint({ url: options.url, token: options.apiKey }, "api_key", dir);
  const scope = parseReply(keyScopeSchema, await request(endpoint, "/v1/key"));
  const name = options.project ?? scope.project ?? followedProject(dir, scope.tenant_id) ?? "default";
  if (["", ".", ".."].includes(name)) throw new Error(`"${name}" cannot name a project. Give --project a name.`);
  if (scope.project !== null && name !== scope.project) {
    throw new Error(`This key reaches only the project "${scope.project}". Leave --project out.`);
  }
  return new RemoteProject(endpoint, scope, name);
}

function followedProject(dir: string, tenantId: string): string | undefined {
  const projects = followedProjects(dir, tenantId);
  if (projects.length <= 1) return projects[0];
  throw new Error(`This folder follows several projects: ${projects.join(", ")}. Choose one with --project.`);
}
