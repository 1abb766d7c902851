import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { migrateUrl, withClient } from "../../infra/migrate.ts";
import { leakSecret, SECRET } from "../service/access/leaked-secret.ts";
import { commit, counter, fullAudit, increment, tamper } from "../support/operations.ts";
import { findPostgresBin, startCluster } from "../support/postgres.ts";
import { startService } from "../support/service.ts";

const bin = findPostgresBin();

function run(program: string, args: string[], input?: Buffer): Buffer {
  return execFileSync(join(bin as string, program), args, { input, maxBuffer: 64 * 1024 * 1024 });
}

/** An empty server, and a database whose owner is like Neon's default role. */
async function neonLikeDatabase(owner: string): Promise<string> {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  await withClient(cluster.url, async (client) => {
    await client.query(`create role ${owner} login password 'test' nosuperuser createdb createrole bypassrls`);
    await client.query(`create database app owner ${owner}`);
  });
  return `postgres://${owner}:test@${new URL(cluster.url).host}/app`;
}

async function serve(databaseUrl: string) {
  const service = await startService({ databaseUrl });
  onTestFinished(service.stop);
  return service;
}

test.runIf(bin)(
  "under a role like Neon's, a dump holds no erased secret, and passes a full audit on an empty server",
  { timeout: 180_000 },
  async () => {
    const sourceUrl = await neonLikeDatabase("first_owner");
    const source = await serve(sourceUrl);
    const newAgent = () => source.newAgent({ profile: "full" });
    const [agent, departing] = [await newAgent(), await newAgent()];
    const counted = await counter(agent, 3);
    await commit(agent, [{ path: "crlf.txt", content: "\uFEFFa\t😀\\N\r\nb" }]);
    const { targetId } = await leakSecret(agent);
    await leakSecret(departing);
    expect(await fullAudit(source)).toEqual({ checked: 6, remaining: 0, failed: [] });

    expect(String(run("pg_dump", [sourceUrl]))).toContain(SECRET);
    await source.admin("DELETE", `/admin/tenants/${agent.tenantId}/targets/${targetId}`);
    await source.admin("DELETE", `/admin/tenants/${departing.tenantId}`);
    expect(String(run("pg_dump", [sourceUrl]))).not.toContain(SECRET);

    // The commands of docs/audits.md.
    const restoredUrl = await neonLikeDatabase("second_owner");
    const backup = run("pg_dump", ["--format=custom", sourceUrl]);
    run("pg_restore", ["--no-owner", "--no-privileges", "--single-transaction", `--dbname=${restoredUrl}`], backup);
    const { from, to } = await migrateUrl(restoredUrl);
    expect(from).toBe(to);
    const restored = await serve(restoredUrl);
    expect(await fullAudit(restored)).toEqual({ checked: 3, remaining: 0, failed: [] });

    await increment(await restored.connect(agent.key), counted, 3);
    const stranger = await restored.newAgent({ profile: "full" });
    expect(await stranger.call("read_target", { target_file_id: counted })).toMatchObject({ status: "not_found" });
    expect(await restored.sqlAsWorker("select from cloud_target_files")).toEqual([]);
    const open = "select proname from pg_proc where prosecdef and has_function_privilege('public', oid, 'execute')";
    expect(await restored.sql(open)).toEqual([]);

    await tamper(
      restored,
      `delete from append_only_pdcp_logs where target_file_id = '${counted}' and after_version = 1`,
    );
    expect((await fullAudit(restored)).failed).toMatchObject([{ target_file_id: counted }]);
  },
);
