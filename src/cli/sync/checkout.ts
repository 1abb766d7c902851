import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { MAIN } from "../../core/tree/branch-names.ts";
import { withAncestors } from "../folder/names.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { openProject, type RemoteProject } from "../remote/project.ts";
import { Refusal } from "../terminal/errors.ts";
import { printNote } from "../terminal/output.ts";
import type { ViewOptions } from "./model.ts";
import { followedProjects, followedView, stateFolder } from "./state.ts";

/** The folder that stands for a project's root: `dir`, or else the current one. */
export function checkoutRoot(dir: string | undefined, mayBeMissing: boolean = false): string {
  if (dir === undefined) return currentRoot();
  if (mayBeMissing && !existsSync(dir)) return resolve(dir);
  if (!existsSync(dir) || !statSync(dir).isDirectory()) throw new Error(`${dir} is not a folder.`);
  return realpathSync(dir);
}

/** Taken for a root, a checkout's subfolder would receive the whole project, and send its files to the wrong paths. */
function currentRoot(): string {
  const here = realpathSync(".");
  const nearest = withAncestors(here).find((folder) => existsSync(stateFolder(folder))) ?? here;
  if (nearest === here) return here;
  throw new Error(
    `This folder is inside the checkout ${nearest}. Run the command there, or give "." to make this folder a checkout of its own.`,
  );
}

/** Unless the options or the key name a project, it is the one that the folder last exchanged files with. */
export function checkoutProject(options: ProjectOptions, root: string): Promise<RemoteProject> {
  return openProject(options, root, (tenantId) => {
    const projects = followedProjects(root, tenantId);
    if (projects.length <= 1) return projects[0];
    throw new Error(`This folder follows several projects: ${projects.join(", ")}. Choose one with --project.`);
  });
}

/**
 * The project on the branch that the options name, else a `branches_only` key's own, else the one that the folder
 * follows. The service reads a name that is not open as main, which would hide a typing error, so only a
 * push may name one, to open it.
 */
export async function checkoutView(
  options: ViewOptions,
  root: string,
  use: "read" | "write" | "push",
): Promise<RemoteProject> {
  const project = await checkoutProject(options, root);
  const { tenant_id, branches_only, name: keyName } = project.scope;
  if (branches_only && use === "push") {
    const failure_detail =
      "This key is for an agent, which writes its branch with the tools. Push a folder with another.";
    throw new Refusal({ code: "branch_required", failure_detail });
  }
  const name = options.branch ?? (branches_only ? keyName : undefined) ?? followedView(root, tenant_id, project.name);
  const isNamed = options.branch !== undefined;
  if (name === MAIN || (isNamed && use === "push")) return project.on(name);
  const { branch_state } = await project.on(name).ask(z.object({ branch_state: z.string() }), "history");
  if (branch_state !== "none") return project.on(name);
  if (!isNamed && use === "read") {
    if (!branches_only) printNote(`The branch "${name}" that this folder followed is not open, so this is main.`);
    return project.on(MAIN);
  }
  const advice = isNamed ? "`patchdiff branch list` names those that are." : "Say where this is to go with --branch.";
  throw new Refusal({ code: "branch_not_found", failure_detail: `The branch "${name}" is not open. ${advice}` });
}
