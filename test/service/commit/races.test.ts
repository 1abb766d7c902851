import { describe, expect, onTestFinished, test } from "vitest";
import { withClient } from "../../../infra/migrate.ts";
import type { Json } from "../../support/mcp-client.ts";
import { hasPostgres, useService } from "../../support/service.ts";
import { newTarget, storedState } from "../../support/targets.ts";

const WRITERS = 32;
/** The local gateway has 20 connections; the other commits wait for one of those. */
const AT_THE_LOCK = 16;

describe.runIf(hasPostgres)("32 simultaneous submissions", () => {
  const service = useService();
  const all = (submit: (index: number) => Promise<Json>) =>
    Promise.all(Array.from({ length: WRITERS }, (_, index) => submit(index)));

  /**
   * One isolate's writers take turns, and go on by themselves only once their queue is stuck. So this holds the
   * target's row until all have decided on the same version and sent their commits, and Postgres has to pick.
   */
  function atTheLock(id: string, submit: (index: number) => Promise<Json>) {
    let commits = 0;
    const allDecided = Promise.withResolvers<void>();
    service.setInterceptor(async (request, run) => {
      if (request.queries.some(({ query }) => query.includes("commit_changeset"))) {
        // Sent on early, commits would take every connection, and the last writers could not load.
        if (++commits === WRITERS) allDecided.resolve();
        await allDecided.promise;
      }
      return run();
    });
    onTestFinished(() => service.setInterceptor(undefined));
    return withClient(service.databaseUrl as string, async (holder) => {
      await holder.query("begin");
      await holder.query("select from cloud_target_files where target_file_id = $1 for update", [id]);
      const replies = all(submit);
      const waiting = async () => {
        const sql = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
        return (await service.sql(sql)).length;
      };
      await expect.poll(waiting, { timeout: 15_000 }).toBeGreaterThanOrEqual(AT_THE_LOCK);
      await holder.query("rollback");
      return replies;
    });
  }

  describe.each([
    ["as they come", (_id: string, submit: (index: number) => Promise<Json>) => all(submit)],
    ["all at the lock", atTheLock],
  ])("%s", (_name, race) => {
    test("on one version give one acceptance and 31 logged rejections", async () => {
      const target = await newTarget(service, "winner = ?\n");
      const replies = await race(target.id, (index) => target.edit("?", String(index)));

      const winner = replies.findIndex((reply) => reply.status === "accepted");
      expect(replies.filter((reply) => reply.code === "target_version_mismatch")).toHaveLength(WRITERS - 1);
      const state = { text: `winner = ${winner}\n`, version: 1, attempts: WRITERS, facts: 1 };
      expect(await storedState(service, target.id)).toMatchObject(state);
      const ids = (entries: Json[]) => new Set(entries.map((entry) => entry.pdcp_log_id));
      expect(ids(await target.log())).toEqual(ids(replies));
      expect(await target.call("replay")).toMatchObject({ status: "success" });
    });

    test("with one key give one attempt and 32 equal outcomes", async () => {
      const target = await newTarget(service, "- tea\n");
      const replies = await race(target.id, () => target.edit("tea", "tea\n- jam", { client_request_id: "once" }));

      const fresh = replies.filter((reply) => !reply.deduplicated);
      expect(fresh).toMatchObject([{ status: "accepted" }]);
      for (const reply of replies) expect({ ...reply, deduplicated: false }).toEqual(fresh[0]);
      expect(await storedState(service, target.id)).toMatchObject({ text: "- tea\n- jam\n", version: 1, attempts: 1 });
    });
  });

  test("on one bundle, all at the lock, consume it once", async () => {
    const target = await newTarget(service, "def pick():\n    return None\n", "pick.py");
    const bundle = await target.observe("pick");
    const replies = await atTheLock(target.id, (index) =>
      target.submitBatch(bundle, [[{ op: "match", match: "None", replace: String(index) }]]),
    );
    expect(replies.filter((reply) => reply.code === "BUNDLE_VERSION_MISMATCH")).toHaveLength(WRITERS - 1);
    expect(await storedState(service, target.id)).toMatchObject({ version: 1, attempts: WRITERS, consumed: 1 });
  });
});
