import * as z from "zod";
import type { RemoteProject } from "../remote/project.ts";

const changesetSchema = z.looseObject({
  changeset_id: z.string(),
  position: z.int(),
  intent: z.string().nullable(),
  key_name: z.string(),
  /** Both are a merge's. */
  branch: z.string().optional(),
  merged_by: z.string().optional(),
  update: z.boolean().optional(),
  erased: z.boolean().optional(),
  created_at: z.string(),
  file_count: z.int().optional(),
  files: z.looseObject({ path: z.string(), rev: z.string() }).array(),
});
export type Changeset = z.infer<typeof changesetSchema>;

export const historyPageSchema = z.object({
  changes: changesetSchema.array(),
  diff: z.string().default(""),
  diffs_withheld: z.string().array().default([]),
  next_cursor: z.string().nullable(),
});

export interface ChangesetFilter {
  path?: string;
  since?: string;
  key_name?: string;
}

/** Newest first. */
export async function* listChangesets(project: RemoteProject, filter: ChangesetFilter): AsyncGenerator<Changeset> {
  for await (const { changes } of project.pages(historyPageSchema, "history", filter)) yield* changes;
}

export function describeChangeset(changeset: Changeset): string[] {
  const { changeset_id, created_at, key_name, branch, merged_by, intent, files, file_count = files.length } = changeset;
  return [
    `${changeset_id}  ${created_at}  ${key_name}${branch ? `  (${branch}, merged by ${merged_by})` : ""}`,
    ...(intent?.split(/\r?\n/) ?? []).map((line) => `    ${line}`),
    ...files.map(({ path, rev }) => `  ${rev}  ${path}`),
    ...(file_count > files.length ? [`  and ${file_count - files.length} more`] : []),
    "",
  ];
}
