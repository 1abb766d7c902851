import { isUtf8 } from "node:buffer";
import { dirname, resolve } from "node:path";
import { pathProblem } from "../../core/tree/paths.ts";

/** Holds the sync state and, outside a repository, a local service's secrets. It never travels, in either direction. */
export const OWN_FOLDER = ".patchdiff";
const MAX_NAME_BYTES = 255;

/** Whether a name is git's or ours, in any spelling that some file system takes for it. */
function isReserved(name: string): boolean {
  const folded = name.replace(/\p{Default_Ignorable_Code_Point}|[. ]+$|:.*/gu, "").toLowerCase();
  return [".git", "git~1", OWN_FOLDER, "patchd~1"].includes(folded);
}

function hasReservedName(path: string): boolean {
  // An odd spelling needs a tilde, or a character beyond ASCII. Most paths have neither.
  return /[^ -}]|\.git|\.patchdiff/i.test(path) && path.split("/").some(isReserved);
}

export function hasOverlongName(path: string): boolean {
  const isOverlong = (name: string): boolean => Buffer.byteLength(name) > MAX_NAME_BYTES;
  return isOverlong(path) && path.split("/").some(isOverlong);
}

/** Why a local path cannot go to the service. */
export function nameProblem(name: Buffer): string | undefined {
  if (!isUtf8(name)) return "its name is not UTF-8";
  const path = name.toString();
  if (hasReservedName(path)) return "its name is reserved";
  return pathProblem(path)?.replace(/^The path (.*?)\. .*/, "its path $1");
}

/** Whether a path from the service may be written. The service checks too, but it is this process that would do the damage. */
export function isWritable(path: string): boolean {
  const impossible = process.platform === "win32" && /[<>:"|?*]|[. ](\/|$)/.test(path);
  return !impossible && !pathProblem(path) && !hasReservedName(path) && !hasOverlongName(path);
}

/** The folder and those above it, nearest first. */
export function withAncestors(dir: string): string[] {
  const folder = resolve(dir);
  return dirname(folder) === folder ? [folder] : [folder, ...withAncestors(dirname(folder))];
}
