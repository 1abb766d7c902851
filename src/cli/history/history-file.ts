import { createReadStream, createWriteStream, renameSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { NEON_BYTES_EACH_WAY } from "../../core/limits.ts";
import { sha256 } from "../../core/text/hash.ts";
import { historyRecordSchema } from "../../core/wire/v1.ts";
import type { RemoteProject } from "../remote/project.ts";
import { showProgress, unicodeEscape } from "../terminal/output.ts";

const fileRecord = z.union([
  historyRecordSchema,
  z.object({
    type: z.literal("start"),
    format: z.literal(1),
    project: z.string(),
    branch: z.string().optional(),
    path_prefix: z.string().nullable(),
  }),
  /** The targets' paths again, in order, so that a target whose own line is damaged can still be named. */
  z.object({ type: z.literal("end"), paths: z.string().array() }),
]);
export type FileRecord = z.infer<typeof fileRecord>;

export interface HistoryLine {
  number: number;
  /** Undefined if the line cannot be decoded. */
  record: FileRecord | undefined;
  /** Whether it has its checksum. Replay alone would miss a change to an id, or a target left out. */
  intact: boolean;
}

/** A record's content, its splices and the rest each came in one reply of the database. */
const MAX_LINE_BYTES = 3 * NEON_BYTES_EACH_WAY;
const CHECKSUM_AT = '{"sha256":"'.length;
const RECORD_AT = encodeLine("", "").indexOf("}");

/** Each checksum covers the one before it, so lines cannot be dropped or reordered. */
function encodeLine(previousLine: string, json: string): string {
  return `{"sha256":"${sha256(previousLine.slice(CHECKSUM_AT, CHECKSUM_AT + 64) + json)}","record":${json}}`;
}

/** The file appears whole or not at all. */
export async function downloadHistory(project: RemoteProject, file: string): Promise<void> {
  async function* records(): AsyncGenerator<FileRecord> {
    const { name, branch, scope } = project;
    yield { type: "start", format: 1, project: name, branch, path_prefix: scope.path_prefix };
    const paths: string[] = [];
    for await (const record of project.history()) {
      if (record.type === "target") {
        paths.push(record.placement.path);
        if (paths.length % 100 === 0) showProgress(`Downloading history: ${paths.length} files`);
      }
      yield record;
    }
    yield { type: "end", paths };
  }
  async function* lines(): AsyncGenerator<string> {
    let line = "";
    for await (const record of records()) {
      // JSON allows these two in a string, but readers of lines split at them.
      line = encodeLine(line, JSON.stringify(record).replace(/[\u2028\u2029]/g, unicodeEscape));
      yield `${line}\n`;
    }
  }
  const draft = `${file}.${process.pid}.part`;
  try {
    await pipeline(lines(), createWriteStream(draft, { flags: "wx", mode: 0o600 }));
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

export async function* readHistory(file: string): AsyncGenerator<HistoryLine> {
  const input = Readable.from(upToOverlongLine(file));
  try {
    let [previous, number] = ["", 0];
    for await (const read of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
      const line = ++number === 1 ? read.replace(/^\uFEFF/, "") : read;
      if (line === "") continue;
      const json = line.slice(RECORD_AT, -1);
      yield { number, record: decodeJson(fileRecord, json), intact: line === encodeLine(previous, json) };
      previous = line;
    }
  } finally {
    input.destroy();
  }
}

/** The line that it cuts then reads as damaged. Whole, it could take all memory. */
async function* upToOverlongLine(file: string): AsyncGenerator<Buffer> {
  let lineBytes = 0;
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    const lastEnd = Math.max(chunk.lastIndexOf("\n"), chunk.lastIndexOf("\r"));
    lineBytes = lastEnd === -1 ? lineBytes + chunk.length : chunk.length - lastEnd;
    if (lineBytes > MAX_LINE_BYTES) return;
    yield chunk;
  }
}
