import { type Attempt, findAttemptAt } from "../../store/attempts.ts";
import {
  type DeletedEntry,
  type FolderEntry,
  findLatestPosition,
  listDeleted,
  listFolder,
  type ProjectSummary,
  type Slice,
  summarizeProjects,
  type View,
} from "../../store/directory.ts";
import {
  type AuditCount,
  type AuditStatus,
  countFileAudits,
  type FileAudit,
  listFileAudits,
} from "../../store/file-audits.ts";
import type { Caller } from "../caller.ts";
import { type Failure, failure, invalidArgument } from "../replies.ts";

export type { AuditStatus, DeletedEntry, FileAudit, FolderEntry, ProjectSummary, View };

const PROJECTS_PER_PAGE = 60;
const ENTRIES_PER_PAGE = 200;
const AUDITS_PER_PAGE = 100;

export interface Page<Item> {
  items: Item[];
  /** From 1. */
  number: number;
  hasMore: boolean;
}

async function pageOf<Item>(
  number: number,
  size: number,
  fetchSlice: (slice: Slice) => Promise<Item[]>,
): Promise<Page<Item>> {
  const found = await fetchSlice({ offset: (number - 1) * size, limit: size + 1 });
  return { items: found.slice(0, size), number, hasMore: found.length > size };
}

export function browseProjects({ db }: Caller, page: number): Promise<Page<ProjectSummary>> {
  return pageOf(page, PROJECTS_PER_PAGE, (slice) => summarizeProjects(db, slice));
}

export interface OpenView extends View {
  latestPosition?: number;
  /** The one that took the position `at`, if the key may see it. */
  changeset?: Attempt;
}

export async function openView(
  { db }: Caller,
  { project, at }: View,
): Promise<{ ok: true; view: OpenView } | { ok: false; failure: Failure }> {
  if (project === null) return { ok: true, view: { project } };
  const [latestPosition, changeset] = await Promise.all([
    findLatestPosition(db, project),
    at === undefined ? undefined : findAttemptAt(db, project, at),
  ]);
  if (latestPosition === undefined) {
    return { ok: false, failure: failure("not_found", "not_found", "This key can see no such project.") };
  }
  if (at !== undefined && at > latestPosition) {
    const detail = `The project has no position ${at} yet. Its latest is ${latestPosition}.`;
    return { ok: false, failure: invalidArgument(detail, "unknown_position") };
  }
  return { ok: true, view: { project, at, latestPosition, changeset } };
}

export function browseFolder({ db }: Caller, view: View, folder: string, page: number): Promise<Page<FolderEntry>> {
  return pageOf(page, ENTRIES_PER_PAGE, (slice) => listFolder(db, view, folder, slice));
}

/** Only a project as it is now has any. */
export function browseDeleted(
  { db }: Caller,
  { project, at }: View,
  folder: string,
  page: number,
): Promise<Page<DeletedEntry>> {
  return pageOf(page, ENTRIES_PER_PAGE, async (slice) =>
    project === null || at !== undefined ? [] : listDeleted(db, project, folder, slice),
  );
}

/** A page of files, failures first, and how many files of each status there are in all. */
export async function browseAudits(
  { db }: Caller,
  page: number,
): Promise<{ files: Page<FileAudit>; counts: AuditCount[] }> {
  const [files, counts] = await Promise.all([
    pageOf(page, AUDITS_PER_PAGE, (slice) => listFileAudits(db, slice)),
    countFileAudits(db),
  ]);
  return { files, counts };
}
