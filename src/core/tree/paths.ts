import { distance } from "fastest-levenshtein";
import { LIMITS } from "../limits.ts";
import { utf8Length } from "../text/offsets.ts";

const NEAREST_COUNT = 3;
/** Edit distance is quadratic, so only the end of a long path is compared. */
const COMPARED_UNITS = 96;

/** Why a project cannot hold this path, as a sentence that says what to send instead. */
export function pathProblem(path: string): string | undefined {
  if (path === "") return "The path is empty. Send a relative path such as src/app.ts.";
  if (!path.isWellFormed()) return "The path holds a lone surrogate. Send valid Unicode.";
  if (utf8Length(path) > LIMITS.pathBytes) return `The path is over ${LIMITS.pathBytes} bytes. Shorten it.`;
  if (/\p{Cc}/u.test(path)) return "The path holds a control character. Remove it.";
  if (path.includes("\\")) return "The path holds a backslash. Separate folders with /.";
  if (/^(?:[A-Za-z]:)?\//.test(path)) return "The path is absolute. Send it relative to the project's root.";
  for (const segment of path.split("/")) {
    if (segment === "") return "The path has an empty segment. Remove the doubled or final /.";
    if (segment === "." || segment === "..") {
      return `The path has a "${segment}" segment. Spell it out from the project's root, such as src/app.ts.`;
    }
    if (segment.toLowerCase() === ".git") return "The path has a .git segment, which is reserved. Use another name.";
  }
  return undefined;
}

/** Whether `path` is `prefix` or lies under it, by whole segments. Every path is within "". */
export function isWithin(path: string, prefix: string): boolean {
  if (prefix === "" || path === prefix) return true;
  return path.startsWith(prefix.endsWith("/") ? prefix : `${prefix}/`);
}

/** The folders that hold `path`, outermost first. */
export function foldersAbove(path: string): string[] {
  return Array.from(path.matchAll(/\//g), (slash) => path.slice(0, slash.index));
}

/** The few candidates that `path` may have meant: a slip in spelling or case, or the same name elsewhere. */
export function nearestPaths(path: string, candidates: readonly string[]): string[] {
  const wanted = path.slice(-COMPARED_UNITS).toLowerCase();
  const name = fileName(wanted);
  const tolerance = Math.max(2, Math.floor(name.length / 3));
  return candidates
    .flatMap((candidate) => {
      const folded = candidate.slice(-COMPARED_UNITS).toLowerCase();
      const other = fileName(folded);
      if (Math.abs(other.length - name.length) > tolerance) return [];
      const nameDistance = distance(name, other);
      return nameDistance > tolerance ? [] : [{ candidate, cost: 3 * nameDistance + distance(wanted, folded) }];
    })
    .sort((a, b) => a.cost - b.cost || (a.candidate < b.candidate ? -1 : 1))
    .slice(0, NEAREST_COUNT)
    .map(({ candidate }) => candidate);
}

export function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
