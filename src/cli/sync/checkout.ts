import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { withAncestors } from "../folder/names.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { openProject, type RemoteProject } from "../remote/project.ts";
import { followedProjects, stateFolder } from "./state.ts";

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
