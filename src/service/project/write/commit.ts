import { parseRev } from "../../../core/change/rev.ts";
import {
  destinationOf,
  duplicatePath,
  type Entry,
  editCount,
  entryProblem,
  onlyPins,
} from "../../../core/edit/entry.ts";
import { LIMITS } from "../../../core/limits.ts";
import { encodingProblem } from "../../../core/text/encoding.ts";
import type { WantedTarget } from "../../../store/load.ts";
import type { Caller } from "../../caller.ts";
import { importSizeFailure, insertedSizeFailure } from "../../commit/imports.ts";
import { scopeFailure } from "../../key-scope.ts";
import { type Failure, invalidArgument, type Reply } from "../../replies.ts";
import { tooManyFiles } from "../open-files.ts";
import { projectOf } from "../projects.ts";
import { type ChangesetRequest, runChangeset } from "./changeset.ts";
import { DIFF_ONLY_BYTES } from "./file-change.ts";
import { planCommit } from "./plan-commit.ts";
import { rejectionOf } from "./rejections.ts";
import { withAuthors } from "./rivals.ts";

export interface CommitRequest extends ChangesetRequest {
  files: Entry[];
  strict?: boolean;
}

export async function commit(caller: Caller, request: CommitRequest): Promise<Reply> {
  const project = projectOf(caller, request.project);
  const { files } = request;
  const malformed = tooManyFiles(files.length, LIMITS.filesPerCommit) ?? checkEntries(files);
  const destinations = files.flatMap((entry) => destinationOf(entry) ?? []);
  const refusal = malformed ?? scopeFailure(caller, project, [...files.map(({ path }) => path), ...destinations]);
  if (refusal) return refusal;

  const targets = files.flatMap(wantedTarget);
  const reply = await runChangeset(caller, request, {
    tool: "commit",
    load: { project, targets, destinations },
    plan: async (state, changesetId, source) =>
      checkLimits(files) ?? checkEncoding(files) ?? planCommit(caller, source, request, state, changesetId),
  });
  return withAuthors(caller, reply);
}

function checkEntries(files: Entry[]): Failure | undefined {
  for (const [index, entry] of files.entries()) {
    const problem = entryProblem(entry);
    if (problem) return invalidArgument(`files[${index}].${problem}`);
  }
  if (files.every(onlyPins)) return invalidArgument("files: These only pin files. Add an entry that changes one.");
  const duplicate = duplicatePath(files);
  if (duplicate === undefined) return undefined;
  return invalidArgument(
    `${JSON.stringify(duplicate)} is named twice. Put all that happens to a file in one entry.`,
    "duplicate_path",
  );
}

function checkLimits(files: Entry[]): Failure | undefined {
  if (editCount(files) > LIMITS.operations) {
    const detail = `A commit takes ${LIMITS.operations} edits, each copy counting as one. Split it, or send files as content.`;
    return invalidArgument(detail, "too_many_operations");
  }
  for (const { path, content } of files) {
    const tooLarge = content === undefined ? undefined : importSizeFailure(path, content);
    if (tooLarge) return tooLarge;
  }
  return insertedSizeFailure(files);
}

function checkEncoding(files: Entry[]): Failure | undefined {
  for (const entry of files) {
    const problem = encodingProblem(entry);
    if (!problem) continue;
    return rejectionOf([{ path: entry.path, code: "target_encoding_invalid", failure_detail: problem.detail }]);
  }
  return undefined;
}

function wantedTarget({ path, rev, edits, content }: Entry): WantedTarget[] {
  if (rev === undefined) return [];
  const changesText = edits !== undefined || content !== undefined;
  return [{ path, since: parseRev(rev)?.version, max_text_bytes: changesText ? undefined : DIFF_ONLY_BYTES }];
}
