// Contents on their way in, before any changeset names them.

import type { Buffer } from "node:buffer";
import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { sha256 } from "../../core/text/hash.ts";
import { pathProblem } from "../../core/tree/paths.ts";
import { CHUNK_BYTES, linkPathProblem, POINTER, pointee, pointerText } from "../../core/tree/pointer.ts";
import { unframed } from "../../core/wire/frames.ts";
import { type Entry, type Staged, type StagedFile, stagedFileSchema } from "../../core/wire/staging.ts";
import { stageList, uploadChunks } from "../../store/chunks.ts";
import type { Caller } from "../caller.ts";
import { scopeFailure } from "../key-scope.ts";
import { type Failure, invalidArgument } from "../replies.ts";

export const stageRequest = z.strictObject({ files: stagedFileSchema.array().max(LIMITS.filesPerList) });

export async function stageFiles(caller: Caller, project: string, files: StagedFile[]): Promise<Staged | Failure> {
  const paths = files.flatMap(({ path, from }) => (from === undefined ? [path] : [path, from]));
  return (
    firstFailure(paths, pathFailure) ??
    firstFailure(files, entryFailure) ??
    scopeFailure(caller, project, paths) ??
    stageList(caller.db, project, files)
  );
}

export async function upload(caller: Caller, project: string, body: Buffer): Promise<{ chunks: number } | Failure> {
  const chunks = unframed(body, LIMITS.filesPerList + 1);
  if (!chunks)
    return invalidArgument("The body ends within a chunk. Put each chunk's length before it, in four bytes.");
  if (chunks.length > LIMITS.filesPerList || chunks.reduce((sum, { length }) => sum + length, 0) > LIMITS.targetBytes) {
    const detail = `An upload holds up to ${LIMITS.filesPerList} chunks and ${LIMITS.targetBytes} bytes. Send several.`;
    return invalidArgument(detail, "request_too_large");
  }
  const refusal = scopeFailure(caller, project, []);
  if (refusal) return refusal;
  await uploadChunks(caller.db, project, body, chunks);
  return { chunks: chunks.length };
}

function firstFailure<Item>(items: Item[], check: (item: Item) => Failure | undefined): Failure | undefined {
  return items.map(check).find(Boolean);
}

function pathFailure(path: string): Failure | undefined {
  const problem = pathProblem(path);
  return problem ? invalidArgument(`${JSON.stringify(path)}: ${problem}`, "invalid_path") : undefined;
}

function entryFailure({ path, rev, entry }: StagedFile): Failure | undefined {
  const found = entry ? pointee(entry) : undefined;
  if (found?.kind === "binary" && found.bytes > LIMITS.binaryBytes) {
    const detail = `${JSON.stringify(path)} has ${found.bytes} bytes; a file may have ${LIMITS.binaryBytes}. Leave it out, or use Git LFS.`;
    return invalidArgument(detail, "target_too_large");
  }
  const problem =
    rev && !/^\d+-[0-9a-f]{8}$/.test(rev)
      ? "Its rev is not one."
      : entry && (entryProblem(entry) ?? linkPathProblem({ ...entry, path }));
  return problem ? invalidArgument(`${JSON.stringify(path)}: ${problem}`) : undefined;
}

function entryProblem(entry: Entry): string | undefined {
  const { pointer, hash, line_endings, export_ending, odd_endings } = entry;
  const only = line_endings === "none" ? "lf" : line_endings;
  const endingsFit =
    line_endings === "mixed"
      ? odd_endings !== undefined && odd_endings.length <= LIMITS.oddEndingsChars && /^[\dnwr,]+$/.test(odd_endings)
      : odd_endings === undefined && export_ending === only;
  if (!endingsFit) return "Its line_endings, export_ending and odd_endings do not fit each other.";
  if (pointer === undefined) return undefined;

  const found = pointer.length <= LIMITS.pointerChars && POINTER.test(pointer) ? pointee(entry) : undefined;
  const isWhole = found?.kind !== "binary" || found.chunks.length === Math.ceil(found.bytes / CHUNK_BYTES);
  if (!found || !isWhole || line_endings !== "none") return "Its pointer names no binary, link or submodule.";
  return hash === sha256(pointerText(pointer)) ? undefined : "Its hash is not that of its pointer and an LF.";
}
