import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { workOf } from "../../support/work.ts";
import { newProject, numbered } from "./support.ts";

const service = useService({ ownServer: true });

async function buffersOf(call: () => Promise<Json>) {
  return (await workOf(service, async () => expect(await call()).toMatchObject({ status: "ok" }))).buffers;
}

test("a page of history costs a page, with or without statistics, beside 10,000 changes to one file", async () => {
  const project = await newProject(service, {
    busy: "",
    ...Object.fromEntries(numbered(20, (n) => [`quiet/${n}`, ""])),
  });
  const scoped = await project.rival({ path_prefix: "quiet" });
  // Only the rows that a listing reads: real commits would take minutes.
  await service.sql(
    `with made as (
       insert into changesets (tenant_id, changeset_id, key_id, project, tool, status, intent, file_count)
       select tenant_id, gen_random_uuid(), key_id, project, tool, status, intent, 1
         from changesets, generate_series(1, 10000) returning *)
     insert into changeset_files (tenant_id, changeset_id, ordinal, changeset_sequence, target_file_id, project, path,
                                  version, content_hash)
     select t.tenant_id, changeset_id, 0, changeset_sequence, target_file_id, t.project, path, version, current_hash
       from made, cloud_target_files t where path = 'busy'`,
  );
  const filters = [
    {},
    { path: "busy" },
    { path: "busy", since_rev: project.at("busy").rev },
    { path: "quiet/7" },
    { path: "quiet" },
    { since: "2999-01-01" },
    { changeset_id: project.created.changeset_id },
  ];
  for (const statistics of [false, true]) {
    if (statistics) await service.sql("analyze");
    for (const filter of filters) {
      expect(await buffersOf(() => project.call("history", filter)), JSON.stringify(filter)).toBeLessThan(3000);
    }
    expect(await buffersOf(() => scoped.call("history"))).toBeLessThan(3000);
  }
});
