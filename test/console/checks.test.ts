import { expect, test } from "vitest";
import { ruledProject, steppedRunner } from "../service/check/support.ts";
import { useService } from "../support/service.ts";
import { visitorOf } from "./support.ts";

const service = useService();

test("shows the queue, whether a runner is alive, and a check's output as text", async () => {
  const { tenantId, on } = await ruledProject(service, { "src/a.txt": "a\n" }, { required_checks: ["test"] });
  const visitor = async (attributes: object) => visitorOf(service, (await service.createKey(tenantId, attributes)).key);
  const person = await visitor({});
  for (const name of ["zed", "amy"]) {
    await on(name).land([{ path: `src/${name}.txt`, content: "" }]);
    await on(name).act("merge");
  }
  const list = await person.get("/branches");
  expect(list.text).toMatch(/No runner is alive.*A merge needs test.*Its turnzed.*1 aheadamy/s);
  expect((await person.get(list.linkTo("amy"))).text).toContain("in the merge queue, with 1 ahead");

  const output = "<script>alert(1)</script>\u202E\nFAILED";
  await (await steppedRunner(service, tenantId)).answer(3, output);
  const page = await person.get(list.linkTo("zed"));
  expect(page.text).toMatch(/Check failed.*1 runner alive.*Failed test Exit code 3/s);
  expect(page.all(/<pre dir="ltr">(.*?)<\/pre>/)).toEqual([output]);
  expect(page.html).not.toContain("<script>alert");
  expect(page.html).toContain('data-name="U+202E');
  expect((await (await visitor({ path_prefix: "src" })).get(list.linkTo("zed"))).text).not.toContain("alert");

  await on("zed").land([{ path: "src/mend.txt", content: "" }]);
  expect((await person.get(list.linkTo("zed"))).text).toContain("From before the branch's latest changes");
});
