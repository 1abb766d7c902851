import { foldersAbove } from "./paths.ts";

interface PathClash {
  code: "path_exists" | "path_conflict";
  /** The file that is in the way. */
  obstacle: string;
  detail: string;
}

/**
 * Finds what keeps a new file from a path: a file at it, a file where one of its folders must
 * be, or files beneath it. A path that is clear is taken, so later ones are checked against it too.
 */
export function pathClaimer(taken: Iterable<string>): (path: string) => PathClash | undefined {
  const files = new Set<string>();
  const fileBeneath = new Map<string, string>();
  const take = (path: string): void => {
    files.add(path);
    for (const folder of foldersAbove(path)) fileBeneath.set(folder, path);
  };
  for (const path of taken) take(path);

  return (path) => {
    if (files.has(path)) {
      return {
        code: "path_exists",
        obstacle: path,
        detail: "A file is already there. Read it and send its rev, or choose another path.",
      };
    }
    const above = foldersAbove(path).find((folder) => files.has(folder));
    const obstacle = above ?? fileBeneath.get(path);
    if (obstacle === undefined) {
      take(path);
      return undefined;
    }
    const cause = above
      ? `${JSON.stringify(above)} is a file, not a folder`
      : `It is a folder, holding ${JSON.stringify(obstacle)}`;
    return { code: "path_conflict", obstacle, detail: `${cause}. Choose another path.` };
  };
}

/** Finds, for a path, another of these that differs from it only in letter case or Unicode normalisation. */
export function twinFinder(paths: string[]): (path: string) => string | undefined {
  const fold = (path: string): string => path.normalize("NFD").toUpperCase();
  const alike = Map.groupBy(paths, fold);
  return (path) => alike.get(fold(path))?.find((other) => other !== path);
}
