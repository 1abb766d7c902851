import { beforeAll, describe, expect, test } from "vitest";
import { sha256 } from "../../../src/core/text/hash.ts";
import { load } from "../../../src/service/commit/state.ts";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { newProject, numbered } from "../project/support.ts";

const service = useService();

/** A file that takes each of the texts in turn. */
async function fileWith(texts: string[]) {
  const project = await newProject(service, { f: texts[0] });
  const replies = [project.created];
  for (const content of texts.slice(1)) {
    replies.push(await project.land([{ path: "f", rev: replies.at(-1).files[0].rev, content }]));
  }
  const [{ id }] = await service.sql("select target_file_id as id from cloud_target_files where tenant_id = $1", [
    project.tenantId,
  ]);
  const keyframes = () =>
    service.sql("select version, content from keyframes where target_file_id = $1 order by 1", [id]);
  return {
    ...project,
    id,
    keyframes,
    revs: replies.map((reply): string => reply.files[0].rev),
    changesets: replies.map((reply): string => reply.changeset_id),
    /** The release stored none. */
    dropKeyframes: () => service.sql("delete from keyframes where target_file_id = $1", [id]),
  };
}

describe("a small file with many versions", () => {
  const texts = numbered(40, (version) => `head 😀\n${`é${version}`.padEnd(4000, "x")}\ntail\n`);
  let file: Awaited<ReturnType<typeof fileWith>>;
  beforeAll(async () => {
    file = await fileWith(texts);
  });

  test("gets a keyframe whenever its steps have outweighed it", async () => {
    expect(await file.keyframes()).toEqual([8, 16, 24, 32].map((version) => ({ version, content: texts[version] })));
  });

  test("one load gives it at every version, and leaves the head as the head", async () => {
    const query = async (row: Json, text: string, params: unknown[]) => {
      const enter: [string, unknown[]] = ["select set_config('patchdiff.tenant_id', $1, true)", [file.tenantId]];
      return (await service.batchAsWorker([enter, [text, params]]))[1].map((value) => row.parse(value));
    };
    const caller: Json = { db: { query }, key: { tenant_id: file.tenantId } };
    const versions = [...texts.keys()].toReversed();
    const { targets } = await load(caller, { targets: [40, ...versions].map((version) => ({ id: file.id, version })) });
    expect(targets).toMatchObject([
      undefined,
      ...versions.map((version) => ({ version, text: texts[version], hash: sha256(texts[version]) })),
    ]);
    expect((await load(caller, { targets: [{ id: file.id }] })).targets).toMatchObject([{ text: texts[39] }]);
  });
});
