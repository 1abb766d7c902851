import * as z from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import { type MatchLine, matchLines } from "../../core/search/match-lines.ts";
import { headOf } from "../../core/text/offsets.ts";
import { type FileScope, findCandidates, type SearchCandidate } from "../../store/files.ts";
import type { Caller } from "../caller.ts";
import { CodeReader } from "../code-reader.ts";
import { storableText } from "../names.ts";
import type { Outcome } from "../replies.ts";
import { jsonBytes, roomFor } from "../reply-size.ts";
import { candidateTexts } from "../tree/contents.ts";
import { type Query, type QueryRequest, queryOf } from "./queries.ts";

export const PAGE_BYTES = 16 * 1024;
/** Room for as many files as one commit may change. */
const FILES_ONLY_PAGE_BYTES = 32 * 1024;
/** Nearly each file that Postgres brings for a literal is a result. Otherwise each is only a candidate. */
const FILES_PER_SEARCH = { results: 200, candidates: 2000 };
/** So that one more file of any size still fits the parser's limit. */
const PARSED_BYTES = LIMITS.parsedBytesPerCall - LIMITS.parsedBytesPerFile;
const PATHS_NOTED = 5;

const count = z.int().nonnegative().optional();
export const place = z.object({
  path: storableText,
  offset: count,
  /** The file's matches before `offset`. */
  passed: count,
  hash: z.string().optional(),
  round: count,
  /** The matches in the files before it. */
  total: count,
  /** How many candidates the last page went through. */
  read: count,
});
export type Place = z.infer<typeof place>;

export interface MatchRequest extends QueryRequest {
  context_lines: number;
  cursor?: Place;
}

export interface MatchedFile {
  path: string;
  rev: string;
  match_count: number;
  partial_count?: boolean;
  matches?: MatchLine[];
}

export interface MatchPage {
  position: number;
  /** On the last page. */
  total_matches?: number;
  note?: string;
  files: MatchedFile[];
  next: Place | undefined;
}

export async function findMatches(
  caller: Caller,
  scope: FileScope,
  request: MatchRequest,
): Promise<Outcome<{ page: MatchPage }>> {
  const reader = new CodeReader(caller);
  const made = queryOf(caller, request, reader);
  if (!made.ok) return made;
  const { query } = made;
  const limit = candidateLimit(request);
  const filter = { sieve: query.sieve, maxBytes: Math.min(query.budget, LIMITS.loadedBytesPerCall) };
  const { path: from = "", round = 0 } = request.cursor ?? {};
  const { position, candidates } = await findCandidates(caller.db, { ...scope, from, limit: limit + 1 }, filter);

  const results = new Results(caller, request, query, reader);
  const goThrough = async (round: number): Promise<Place | undefined> => {
    const textOf = candidateTexts(caller, candidates);
    for (const [index, candidate] of candidates.entries()) {
      const text = index === limit || results.isFull() ? undefined : await textOf(candidate);
      const stop = text === undefined ? { path: candidate.path } : await results.add(candidate, text, round);
      if (stop) return { ...stop, round: round || undefined, total: results.total || undefined, read: index };
    }
    if (round + 1 >= query.rounds) return undefined;
    return from === "" ? goThrough(round + 1) : { path: "", round: round + 1, total: results.total };
  };
  const next = await goThrough(round);
  const fields = { total_matches: next ? undefined : results.total, note: noteOn(results) };
  return { ok: true, page: { position, ...fields, files: results.files, next } };
}

/** What a page leaves unread is fetched again for the next, so each asks for little more than the last one needed. */
function candidateLimit({ text, code_only, files_only, cursor }: MatchRequest): number {
  const { results, candidates } = FILES_PER_SEARCH;
  if (text && !code_only && !files_only) return results;
  return Math.min(candidates, Math.max(results, 2 * (cursor?.read ?? candidates)));
}

/** A page as it fills. */
class Results {
  readonly files: MatchedFile[] = [];
  readonly unparsed: string[] = [];
  readonly inexact: string[] = [];
  /** Of the files that are done with, on this page and those before. */
  total: number;
  readonly #request: MatchRequest;
  readonly #query: Query;
  readonly #reader: CodeReader;
  #budget: number;
  #bytesLeft: number;

  constructor(caller: Caller, request: MatchRequest, query: Query, reader: CodeReader) {
    this.#request = request;
    this.#query = query;
    this.#reader = reader;
    this.#budget = query.budget;
    this.#bytesLeft = roomFor(caller, request.files_only ? FILES_ONLY_PAGE_BYTES : PAGE_BYTES);
    this.total = request.cursor?.total ?? 0;
  }

  isFull(): boolean {
    return this.#budget <= 0 || this.#bytesLeft <= 0 || this.#reader.parsedBytes > PARSED_BYTES;
  }

  /** Lists a file's matches. If they do not all fit, says where the next page starts. */
  async add({ path, version, hash }: SearchCandidate, text: string, round: number): Promise<Place | undefined> {
    const { cursor, context_lines, files_only } = this.#request;
    // An offset means nothing in a text that has changed since the last page, so that file starts again.
    const resumed = cursor?.path === path && cursor.hash === hash ? cursor : undefined;
    const { offset: from = 0, passed = 0 } = resumed ?? {};
    const scanner = await this.#query.scannerFor({ path, text, hash }, { round, passed });
    if (!scanner.ok) {
      if (round === 0) this.unparsed.push(path);
      return undefined;
    }
    const listing = files_only ? undefined : { contextLines: context_lines, maxBytes: this.#bytesLeft };
    const found = matchLines(scanner.scan, text, { from, budget: this.#budget }, listing);
    this.#budget -= found.spent;
    if (found.inexact) this.inexact.push(path);
    if (found.count > 0) {
      const file = {
        path,
        rev: formatRev(version, hash),
        match_count: passed + found.count,
        ...(!found.countedAll && { partial_count: true }),
        ...(listing && { matches: found.lines }),
      };
      this.files.push(file);
      this.#bytesLeft -= jsonBytes(file);
    }
    if (found.nextOffset !== undefined) return { path, offset: found.nextOffset, passed: passed + found.passed, hash };
    this.total += passed + found.count;
    return undefined;
  }
}

function noteOn({ unparsed, inexact }: Results): string | undefined {
  const notes = [
    unparsed.length > 0 && `Left out, since they cannot be parsed as code: ${named(unparsed)}.`,
    inexact.length > 0 &&
      `A very long match may be missing from ${named(inexact)}. A shorter regex, with lower repeat counts, reaches further.`,
  ];
  return notes.filter(Boolean).join(" ") || undefined;
}

function named(paths: string[]): string {
  const shown = paths.slice(0, PATHS_NOTED).map((path) => JSON.stringify(headOf(path, 200)));
  return shown.join(", ") + (paths.length > shown.length ? ` and ${paths.length - shown.length} more` : "");
}
