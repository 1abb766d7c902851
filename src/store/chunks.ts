import { Buffer, isUtf8 } from "node:buffer";
import * as z from "zod";
import { type Staged, type StagedFile, stagedFileSchema, stagedSchema } from "../core/wire/staging.ts";
import type { Db } from "./database.ts";
import { isTrue, loadValue, valueRow } from "./rows.ts";

/** A reply ends with the chunk that reaches this. */
const REPLY_BYTES = 1024 * 1024;

export function stageList(db: Db, project: string, files: StagedFile[]): Promise<Staged> {
  return loadValue(db, stagedSchema, "select stage_list($1, $2) as value", [project, JSON.stringify(files)]);
}

/** `chunks` are slices of `body`. Postgres finds their hashes. */
export async function uploadChunks(db: Db, project: string, body: Buffer, chunks: Buffer[]): Promise<void> {
  const frames = chunks.map((chunk) => ({
    start: chunk.byteOffset - body.byteOffset,
    size: chunk.length,
    is_text: isUtf8(chunk) && !chunk.includes(0) && !chunk.includes("\r"),
  }));
  const params = [project, body.toString("base64"), JSON.stringify(frames)];
  await db.query(z.unknown(), "select upload_chunks($1, decode($2, 'base64'), $3)", params);
}

/** The leading ones, and at least one. Undefined for a chunk that the caller does not have. */
export async function loadChunks(db: Db, project: string, hashes: string[]): Promise<(Buffer | undefined)[]> {
  const encoded = await db.query(
    valueRow(z.string().nullable()),
    "select encode(content, 'base64') as value from leading_chunks($1, $2, $3) content",
    [project, hashes, REPLY_BYTES],
  );
  return encoded.map((chunk) => (chunk === null ? undefined : Buffer.from(chunk, "base64")));
}

/** The files of the caller's lists, or undefined if one of those has gone. */
export async function loadStagedFiles(db: Db, project: string, lists: string[]): Promise<StagedFile[] | undefined> {
  const found = await db.query(
    valueRow(stagedFileSchema.array().nullable()),
    `select (select files from staged_lists where list = wanted and project = $1) as value
       from unnest($2::text[]) with ordinality wanted order by ordinality`,
    [project, lists],
  );
  return found.every((files) => files !== null) ? found.flat() : undefined;
}

/** Drops what was staged a day ago. Returns whether more may be left. */
export function sweepStaged(db: Db, limit: number): Promise<boolean> {
  return isTrue(db, "select sweep_staged($1) as value", [limit]);
}
