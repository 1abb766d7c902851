import { expect, test } from "vitest";
import { fullAudit, tamper } from "../../support/operations.ts";
import { useService } from "../../support/service.ts";
import { newProject, swap } from "../project/support.ts";

const service = useService();

test.each([
  ["a gap", ["changesets", "changeset_files"], "set position = 4 where position = 3"],
  [
    "a swap",
    ["changesets", "changeset_files"],
    "set position = position + 10 where position > 1;\n@ set position = 15 - position where position > 1",
  ],
  ["a lost position", ["changesets"], "set position = null where position = 2"],
  ["a file under another position", ["changeset_files"], "set position = 1 where position = 2"],
  ["a wrong version at a position", ["changeset_files"], "set version = 2 where position = 2"],
])("the audit finds %s", async (_name, tables, change) => {
  const project = await newProject(service, { "a.txt": "0\n" });
  await project.edit("a.txt", swap("0", "1"));
  await project.edit("a.txt", swap("1", "2"));
  const failures = async () =>
    (await fullAudit(service)).failed.filter(({ tenant_id }) => tenant_id === project.tenantId);
  expect(await failures()).toEqual([]);
  for (const table of tables) {
    const statements = `@ ${change}`.replaceAll("@", `update ${table}`);
    await tamper(service, statements.replaceAll("where", `where tenant_id = '${project.tenantId}' and`));
  }
  expect(await failures()).toMatchObject([{ failure_reason: "replay_evidence_mismatch" }]);
});
