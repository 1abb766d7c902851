// Git settles a clone's object format only once it has the list of refs, and the list needs the commits to be written.

import { mkdtempDisposableSync } from "node:fs";
import { join, resolve } from "node:path";
import { git } from "../git/run.ts";
import { gitLine, objectFormat } from "./objects.ts";
import type { GitService } from "./service.ts";

/**
 * If the repository is empty, and has another format than the project, git commands run in a temporary one from here
 * on. Then this gives the function that brings commits from there, once git has had its chance to change the format.
 */
export async function inProjectsFormat(
  service: GitService,
  cleanup: AsyncDisposableStack,
): Promise<((commits: string[]) => void) | undefined> {
  const format = gitLine(["for-each-ref", "--count=1"]) === "" ? await service.objectFormat() : undefined;
  if (format === undefined || format === objectFormat()) return undefined;

  const { GIT_DIR } = process.env;
  const objects = resolve(gitLine(["rev-parse", "--git-path", "objects"]));
  const packs = join(objects, "pack/pack");
  // Git moves the pack by a rename, so both must be on one file system.
  process.env.GIT_DIR = cleanup.use(mkdtempDisposableSync(join(objects, "tmp_patchdiff-"))).path;
  git(".", ["init", "--bare", `--object-format=${format}`]);
  return (commits) => {
    if (objectFormat({ ...process.env, GIT_DIR }) !== format) {
      throw new Error(`The project's commits have ${format} ids. Clone it, or use git init --object-format=${format}.`);
    }
    git(".", ["pack-objects", "--quiet", "--revs", packs], { input: `${commits.join("\n")}\n` });
  };
}
