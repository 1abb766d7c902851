// What travels between git and the service. It is the same in both directions and on every platform:
// otherwise a fetch would replace what a push had skipped, and two clones would get different ids.

import { isWithin } from "../../core/tree/paths.ts";
import { A_LINK, type Decoded, decodeText, TOO_LARGE } from "../folder/local-file.ts";
import { hasOverlongName, nameProblem } from "../folder/names.ts";
import { MODES } from "../git/modes.ts";
import { isFile, type TreeEntry } from "./objects.ts";

export const OUT_OF_REACH = "outside this key's folder";

export function pathProblemOf(name: Buffer, prefix: string | null): string | undefined {
  const path = name.toString();
  if (!isWithin(path, prefix ?? "")) return OUT_OF_REACH;
  return nameProblem(name) ?? (hasOverlongName(path) ? "its name is too long for a file system" : undefined);
}

/** `bytes` are undefined if there were too many to read. */
export function decodeEntry(entry: TreeEntry, bytes: Buffer | undefined): Decoded {
  if (isFile(entry)) return bytes ? decodeText(bytes) : { ok: false, problem: TOO_LARGE };
  const problems = { [MODES.link]: A_LINK, [MODES.submodule]: "a submodule" };
  return { ok: false, problem: problems[entry.mode] ?? "a folder" };
}
