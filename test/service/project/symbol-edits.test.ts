import { expect, test } from "vitest";
import { useService } from "../../support/service.ts";
import { newProject } from "./support.ts";

const service = useService();

test.each([
  ["on the line of its dash", "  - name: x\n    n: 1\n"],
  ["below its dash", "  -\n    name: x\n"],
  ["below its anchor", "  - &x\n    name: x\n"],
  ["in flow style", "  - { name: x }\n"],
])("a YAML item %s keeps its dash and comment with it", async (_name, item) => {
  const [head, comment, tail] = ["\uFEFFlist:\n  - plain\n", "  # About x\n", "  - name: y\n"];
  const project = await newProject(service, { "a.yml": head + comment + item + tail });
  const symbol = "list[x]";
  expect(await project.read("a.yml", { symbol })).toMatchObject({ leading_comment: "  # About x" });
  expect(await project.edit("a.yml", { symbol, insert_before: "  - new" })).toMatchObject({ warnings: [] });
  expect(await project.text("a.yml")).toBe(`${head}  - new\n${comment}${item}${tail}`);
  await project.edit("a.yml", { symbol, delete: true });
  expect(await project.text("a.yml")).toBe(`${head}  - new\n${tail}`);
});
