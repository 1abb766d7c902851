// Contents on their way out.

import { Buffer } from "node:buffer";
import * as z from "zod";
import { parseRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import { exactText } from "../../core/text/endings.ts";
import { sha256 } from "../../core/text/hash.ts";
import { pointee } from "../../core/tree/pointer.ts";
import type { Placement } from "../../core/tree/target.ts";
import { hashSchema } from "../../core/wire/staging.ts";
import { versionSchema } from "../../core/wire/v1.ts";
import { loadChunks } from "../../store/chunks.ts";
import { findRevs } from "../../store/lineage.ts";
import type { Reader } from "../caller.ts";
import { DamagedTargetError } from "../failures.ts";
import { type Failure, failure } from "../replies.ts";
import { streamOf } from "../stream.ts";
import { leadingTexts } from "../tree/contents.ts";

export const textsRequest = z.strictObject({
  versions: z
    .union([versionSchema, z.object({ id: z.guid(), rev: z.string() })])
    .array()
    .min(1)
    .max(LIMITS.filesPerList),
});

/** The LF texts of the leading versions. A `rev` may be one that the file had on main or on any branch. */
export async function textsOf(
  caller: Reader,
  project: string,
  { versions }: z.infer<typeof textsRequest>,
): Promise<(string | null)[]> {
  const revs = versions.map((each) => ({ id: each.id, ...("rev" in each && parseRev(each.rev)) }));
  const found = versions.some((each) => "rev" in each) ? await findRevs(caller.db, project, revs) : [];
  const byRev = new Map(found.map(({ asked, id, version }) => [asked, { id, version }]));
  return leadingTexts(
    caller,
    versions.map((each, index) => ("rev" in each ? (byRev.get(index) ?? { id: each.id, version: -1 }) : each)),
  );
}

export const downloadRequest = z.strictObject({ hashes: hashSchema.array().min(1).max(LIMITS.filesPerList) });

/** The leading chunks. One that the key may not read looks like one that nobody has. */
export async function leadingChunks(caller: Reader, project: string, hashes: string[]): Promise<Buffer[] | Failure> {
  const chunks: Buffer[] = [];
  for (const [index, chunk] of (await loadChunks(caller.db, project, hashes)).entries()) {
    if (!chunk) break;
    if (sha256(chunk) !== hashes[index]) throw new DamagedTargetError();
    chunks.push(chunk);
  }
  if (chunks.length > 0) return chunks;
  const detail = `This key has no chunk ${hashes[0]}. Its file may have been erased; list the files again.`;
  return failure("not_found", "content_missing", detail);
}

/** It ends early at a chunk that has gone. */
async function* chunksIn(caller: Reader, project: string, hashes: string[]): AsyncGenerator<Buffer> {
  for (let done = 0; done < hashes.length; ) {
    const chunks = await leadingChunks(caller, project, hashes.slice(done, done + LIMITS.filesPerList));
    if (!Array.isArray(chunks)) return;
    done += chunks.length;
    yield* chunks;
  }
}

/** An entry's bytes as git has them. A submodule gives its commit. */
export function streamEntry(
  caller: Reader,
  project: string,
  { placement, text }: { placement: Placement; text: string },
): ReadableStream<Uint8Array> {
  const found = pointee(placement);
  async function* pieces(): AsyncGenerator<Buffer> {
    if (found === undefined) yield Buffer.from(exactText(text, placement));
    else if (found.kind === "link") yield found.target;
    else if (found.kind === "submodule") yield Buffer.from(`${found.commit}\n`);
    else {
      let bytes = 0;
      for await (const chunk of chunksIn(caller, project, found.chunks)) {
        bytes += chunk.length;
        yield chunk;
      }
      if (bytes !== found.bytes) throw new DamagedTargetError();
    }
  }
  return streamOf(pieces());
}
