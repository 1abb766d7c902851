import { z } from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import { anyCasePattern } from "../../core/search/case-pattern.ts";
import { globPattern, MAX_WILDCARDS } from "../../core/search/glob.ts";
import { matchLines } from "../../core/search/match-lines.ts";
import { compileSearch, type SearchPattern } from "../../core/search/matcher.ts";
import { canonicalText } from "../../core/text/canonical.ts";
import { countLines } from "../../core/text/lines.ts";
import { type ContentFilter, type FileFilter, findCandidates, listFiles } from "../../store/files.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { storableText } from "../names.ts";
import { type Failure, invalidArgument, isFailure, type Reply } from "../replies.ts";
import { jsonBytes, leadingItems } from "../reply-size.ts";
import { unknownProject } from "./projects.ts";
import { oldTexts } from "./texts.ts";
import { branchFields, sourceOf, type ViewRequest, viewNameOf } from "./view.ts";

const PAGE_BYTES = 16 * 1024;
const FILES_PER_LISTING = 200;
/** A literal is found in Postgres, so each file brought is a result. For a regex, each is only a candidate. */
const FILES_PER_SEARCH = { literal: 200, regex: 2000 };

const place = z.object({
  path: storableText,
  offset: z.int().nonnegative().default(0),
  /** Matches before `offset`. */
  passed: z.int().nonnegative().default(0),
  hash: z.string().optional(),
});
type Place = z.input<typeof place>;
export const searchCursor = cursorOf(place);

export interface SearchRequest extends SearchPattern, ViewRequest {
  glob?: string;
  context_lines: number;
  cursor?: Place;
}

interface Page {
  position: number;
  files: object[];
  next: Place | undefined;
  counts?: object;
}

export async function search(caller: Caller, request: SearchRequest): Promise<Reply> {
  const pathPattern = request.glob === undefined ? undefined : globPattern(request.glob);
  if (request.glob !== undefined && pathPattern === undefined) {
    return invalidArgument(
      `glob: pair its braces (\\{ is a literal one), and use * and { at most ${MAX_WILDCARDS} times.`,
    );
  }
  const found = await sourceOf(caller, viewNameOf(caller, request));
  if (!found.ok) return found.failure;
  const scope = { ...found.source, pathPattern, from: request.cursor?.path ?? "" };
  const page =
    request.text || request.regex ? await findMatches(caller, scope, request) : await listPage(caller, scope);
  if (isFailure(page)) return page;
  const { position, files, next, counts } = page;
  const reply = {
    status: "ok",
    position,
    ...branchFields(found.view),
    ...counts,
    files,
    next_cursor: next ? encodeCursor(next) : null,
  };
  if (files.length > 0) return reply;
  if (next) return { ...reply, note: "No match yet. Send next_cursor to search the rest." };
  const selected = await listFiles(caller.db, { ...scope, from: "", limit: 1 }, false);
  if (selected.files.length > 0) return reply;
  const note = pathPattern && "No path fits the glob. Search without it to list the files.";
  return (await unknownProject(caller, scope.project)) ?? { ...reply, note };
}

async function listPage(caller: Caller, scope: Omit<FileFilter, "limit">): Promise<Page> {
  const isFirst = scope.from === "";
  const listing = await listFiles(caller.db, { ...scope, limit: FILES_PER_LISTING + 1 }, isFirst);
  const listed = listing.files.slice(0, FILES_PER_LISTING);
  const entries: object[] = [];
  const textOf = oldTexts(
    caller,
    listed.filter(({ lines }) => lines === null),
  );
  for (const file of listed) {
    const { path, version, hash } = file;
    const lines = file.lines ?? countLines((await textOf(file)) ?? "");
    entries.push({ path, rev: formatRev(version, hash), lines });
  }
  const files = leadingItems(entries, PAGE_BYTES);
  const unlisted = listing.files[files.length];
  const counts = { total_files: listing.total, folders: leadingItems(listing.folders ?? [], PAGE_BYTES) };
  return {
    position: listing.position,
    files,
    next: unlisted && { path: unlisted.path },
    counts: unlisted && isFirst ? counts : undefined,
  };
}

async function findMatches(
  caller: Caller,
  scope: Omit<FileFilter, "limit">,
  request: SearchRequest,
): Promise<Page | Failure> {
  const compiled = compileSearch(request);
  if (!compiled.ok) return invalidArgument(compiled.detail);
  let { budget } = compiled.matcher;
  const limit = FILES_PER_SEARCH[request.text ? "literal" : "regex"];
  const filter = { ...textFilter(request), maxBytes: Math.min(budget, LIMITS.loadedBytesPerCall) };
  const { position, candidates } = await findCandidates(caller.db, { ...scope, limit: limit + 1 }, filter);
  const textOf = oldTexts(
    caller,
    candidates.filter(({ unfiltered }) => unfiltered),
  );

  const files: object[] = [];
  let bytesLeft = PAGE_BYTES;
  for (const [index, candidate] of candidates.entries()) {
    const { path, version, hash, unfiltered } = candidate;
    if (index === limit || budget <= 0 || bytesLeft <= 0) return { position, files, next: { path } };
    const content = unfiltered ? ((await textOf(candidate)) ?? "") : candidate.content;
    if (content === null) return { position, files, next: { path } };
    // An offset means nothing in a text that has changed since the last page, so that file starts again.
    const resumed = request.cursor?.path === path && request.cursor.hash === hash ? request.cursor : undefined;
    const { offset: from = 0, passed = 0 } = resumed ?? {};
    const found = matchLines(compiled.matcher, content, {
      from,
      budget,
      contextLines: request.context_lines,
      maxBytes: bytesLeft,
    });
    budget -= found.spent;
    if (found.count > 0) {
      const partial = !found.countedAll && { partial_count: true };
      const file = {
        path,
        rev: formatRev(version, hash),
        match_count: passed + found.count,
        ...partial,
        matches: found.lines,
      };
      files.push(file);
      bytesLeft -= jsonBytes(file);
    }
    if (found.nextOffset !== undefined) {
      return { position, files, next: { path, offset: found.nextOffset, passed: passed + found.passed, hash } };
    }
  }
  return { position, files, next: undefined };
}

function textFilter({ text, ignore_case }: SearchPattern): Omit<ContentFilter, "maxBytes"> {
  if (!text) return {};
  return ignore_case ? { pattern: anyCasePattern(canonicalText(text)) } : { literal: canonicalText(text) };
}
