import * as z from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import type { ListedFile } from "../../core/wire/v1.ts";
import { listStoredFiles, type StoredFile } from "../../store/transfer.ts";
import type { Caller } from "../caller.ts";
import type { Outcome } from "../replies.ts";
import { contentsOf } from "../tree/contents.ts";
import { unknownProject } from "../tree/projects.ts";
import { findView, type ViewName } from "../tree/view.ts";

const FILES_PER_PAGE = 5000;

export const filesRequest = z.object({ deleted: z.stringbool().default(false) });

/** The pages are all of one position, and each is loaded when it is reached. */
export async function listProjectFiles(
  caller: Caller,
  name: ViewName,
  deleted: boolean,
): Promise<Outcome<{ position: number; pages: AsyncGenerator<ListedFile[]> }>> {
  const found = await findView(caller, name);
  if (!found.ok) return found;
  const { source } = found.view;
  let { position, files } = await listStoredFiles(caller.db, found.view, deleted, { limit: FILES_PER_PAGE });
  const unknown = files.length === 0 ? await unknownProject(caller, name.project) : undefined;
  if (unknown) return { ok: false, failure: unknown };
  async function* pages(): AsyncGenerator<ListedFile[]> {
    yield await described(caller, files);
    while (files.length === FILES_PER_PAGE) {
      const page = { after: files.at(-1), limit: FILES_PER_PAGE };
      ({ files } = await listStoredFiles(caller.db, { source, position }, deleted, page));
      yield await described(caller, files);
    }
  }
  return { ok: true, position, pages: pages() };
}

async function described(caller: Caller, files: StoredFile[]): Promise<ListedFile[]> {
  const contents = contentsOf(
    caller,
    files.filter(({ bytes }) => bytes === null),
  );
  const listed: ListedFile[] = [];
  for (const stored of files) {
    const { id, version, ...file } = stored;
    const bytes = file.bytes ?? utf8Length((await contents(stored))?.text ?? "");
    listed.push({ ...file, target_file_id: id, bytes, rev: formatRev(version, file.hash) });
  }
  return listed;
}
