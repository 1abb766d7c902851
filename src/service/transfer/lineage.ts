import * as z from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import type { FileChange } from "../../core/wire/v1.ts";
import { loadLineages } from "../../store/lineage.ts";
import type { Caller } from "../caller.ts";
import { storableText } from "../names.ts";
import { tooManyFiles } from "../read/open-files.ts";
import type { Failure } from "../replies.ts";
import { unknownProject } from "../tree/projects.ts";
import { findView, type ViewName } from "../tree/view.ts";

export const lineageRequest = z.strictObject({
  files: z
    .strictObject({ path: storableText, hash: z.hash("sha256").optional() })
    .array()
    .min(1),
});

/** Who changed the files at these paths, so that a checkout can tell which version it holds and whose work it lacks. */
export async function lineageOfFiles(
  caller: Caller,
  name: ViewName,
  { files: wanted }: z.infer<typeof lineageRequest>,
): Promise<{ files: { changes: FileChange[] }[] } | Failure> {
  const refusal = tooManyFiles(wanted.length, LIMITS.filesPerCommit);
  if (refusal) return refusal;
  const found = await findView(caller, name);
  if (!found.ok) return found.failure;
  const rows = await loadLineages(caller.db, found.view, wanted);
  const files = wanted.map(() => ({ changes: [] as FileChange[] }));
  for (const { asked, version, ...change } of rows) {
    files[asked]?.changes.push({ ...change, rev: formatRev(version, change.hash) });
  }
  return (rows.length === 0 ? await unknownProject(caller, name.project) : undefined) ?? { files };
}
