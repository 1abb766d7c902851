import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { hasPostgres, startService, useService } from "../../support/service.ts";
import { editorOf, isCommit, newProject, numbered, swap } from "../project/support.ts";

const service = useService();
const TEXT = "wide = 0\n\n\ncount = 0\n";

test.runIf(hasPostgres)("a wide commit lands while another Worker keeps editing its files", async () => {
  const second = await startService({ databaseUrl: service.databaseUrl });
  onTestFinished(() => second.stop());
  const paths = numbered(40, (n) => `f${n}.txt`);
  const project = await newProject(service, Object.fromEntries(paths.map((path) => [path, TEXT])));
  const rival = await editorOf(second, project.tenantId);
  let count = 0;
  let editing = Promise.resolve();
  const bump = async () => {
    await rival.edit("f7.txt", swap(`count = ${count}`, `count = ${count + 1}`));
    count++;
  };

  // Each attempt is overtaken, unless the rival is made to wait.
  let attempts = 0;
  service.setInterceptor(async (request, run) => {
    if (!isCommit(request)) return run();
    attempts++;
    editing = editing.then(bump);
    const leased = await service.sql("select from file_leases");
    await (leased.length > 0 ? sleep(100) : editing);
    return run();
  });
  onTestFinished(() => service.setInterceptor(undefined));
  await project.land(paths.map((path) => ({ ...project.at(path), edits: [swap("wide = 0", "wide = 1")] })));
  await editing;
  expect(attempts).toBeLessThanOrEqual(4);
  expect(await project.text("f7.txt")).toBe(`wide = 1\n\n\ncount = ${attempts}\n`);
  expect(await service.sql("select from file_leases where expires_at > now()")).toEqual([]);
});

test("a dead holder costs only the length of its lease", async () => {
  const project = await newProject(service, { "a.txt": TEXT });
  const [{ expires_at }] = await service.sql(
    `insert into file_leases select tenant_id, target_file_id, gen_random_uuid(), now() + interval '300 milliseconds'
       from cloud_target_files where tenant_id = $1 returning expires_at`,
    [project.tenantId],
  );
  await project.edit("a.txt", swap("wide = 0", "wide = 1"));
  const [{ created_at }] = (await project.call("history")).changes;
  expect(Date.parse(created_at)).toBeGreaterThanOrEqual(new Date(expires_at).getTime());
});
