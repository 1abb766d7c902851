import { parseRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import { headOf } from "../../core/text/offsets.ts";
import { pathProblem } from "../../core/tree/paths.ts";
import type { Caller } from "../caller.ts";
import { load, type Target } from "../commit/state.ts";
import { type Failure, invalidArgument } from "../replies.ts";
import type { EntryFailure } from "./entry-failure.ts";
import { explainMissing } from "./missing-paths.ts";
import { unknownProject } from "./projects.ts";

export type FileOpener = (path: string) => Target | EntryFailure;

export function tooManyFiles(count: number, limit: number): Failure | undefined {
  if (count <= limit) return undefined;
  return invalidArgument(`This names ${count} files; the limit is ${limit}. Use several calls.`, "too_many_files");
}

/** Loads files for reading, from one snapshot, each with the steps that `openRev` can use for its recent revs. */
export async function openFiles(
  caller: Caller,
  project: string,
  wanted: { path: string; rev?: string }[],
  limit: number = LIMITS.filesPerRead,
): Promise<FileOpener | Failure> {
  const refusal = tooManyFiles(wanted.length, limit);
  if (refusal) return refusal;
  const byPath = Map.groupBy(
    wanted.filter(({ path }) => !pathProblem(path)),
    ({ path }) => path,
  );
  const targets = [...byPath].map(([path, entries]) => {
    const versions = entries.flatMap(({ rev }) => parseRev(rev ?? "")?.version ?? []);
    return { path, since: versions.length > 0 ? Math.min(...versions) : undefined, cheap_steps_only: true };
  });
  const state = await load(caller, { project, targets });
  const found = new Map(targets.map(({ path }, index) => [path, state.targets[index]]));

  const missing = [...byPath.keys()].filter((path) => !found.get(path));
  const noProject = missing.length === byPath.size ? await unknownProject(caller, project) : undefined;
  if (noProject) return noProject;
  const explain = await explainMissing(caller, project, missing);
  return (path) => {
    const problem = pathProblem(path);
    if (problem) return { path: headOf(path, 200), code: "invalid_argument", failure_detail: problem };
    return found.get(path) ?? explain(path);
  };
}
