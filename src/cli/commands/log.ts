import { z } from "zod";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { parseReply } from "../remote/request.ts";
import { checkoutProject } from "../sync/checkout.ts";
import { Refusal } from "../terminal/errors.ts";
import { printResult } from "../terminal/output.ts";
import { pastTime, projectCommand, wholeNumber } from "./options.ts";

const change = z.looseObject({
  changeset_id: z.string(),
  intent: z.string().nullable(),
  key_name: z.string(),
  created_at: z.string(),
  file_count: z.int().optional(),
  files: z.looseObject({ path: z.string(), rev: z.string() }).array(),
});
type Change = z.infer<typeof change>;
const page = z.object({ changes: change.array(), next_cursor: z.string().nullable() });

interface LogOptions extends ProjectOptions {
  limit: number;
  path?: string;
  since?: string;
  keyName?: string;
}

export const logCommand = projectCommand("log")
  .summary("list a project's changesets")
  .description("List a project's changesets, newest first: who changed which files, and why.")
  .argument("[dir]", "a checkout, whose project is the default", ".")
  .option("--limit <count>", "how many to show", wholeNumber, 20)
  .option("--path <path>", "only those of this file, through its moves, or folder")
  .option("--since <time>", 'only those since this time, such as "2 hours ago" or 2026-01-31T09:00Z', pastTime)
  .option("--key-name <name>", "only those by this key")
  .action(async (dir: string, options: LogOptions) => {
    const project = await checkoutProject(options, dir);
    const filter = { path: options.path?.replace(/^\.\/|\/$/g, ""), since: options.since, key_name: options.keyName };
    const found: Change[] = [];
    let cursor: string | null = null;
    do {
      const reply = await project.call("history", { ...filter, cursor });
      if (!reply.ok) throw new Refusal(reply);
      const next: z.infer<typeof page> = parseReply(page, reply.json);
      found.push(...next.changes);
      cursor = next.next_cursor;
    } while (cursor !== null && found.length < options.limit);

    const changes = found.slice(0, options.limit);
    const has_more = cursor !== null || found.length > changes.length;
    const lines = [...changes.flatMap(describe), ...(has_more ? ["There are older ones. Raise --limit."] : [])];
    const result = { status: "ok", project: project.name, changes, has_more };
    printResult(options.json, result, lines.length > 0 ? lines : ["No changesets."]);
  });

function describe({ changeset_id, created_at, key_name, intent, files, file_count = files.length }: Change): string[] {
  return [
    `${changeset_id}  ${created_at}  ${key_name}`,
    ...(intent?.split(/\r?\n/) ?? []).map((line) => `    ${line}`),
    ...files.map(({ path, rev }) => `  ${rev}  ${path}`),
    ...(file_count > files.length ? [`  and ${file_count - files.length} more`] : []),
    "",
  ];
}
