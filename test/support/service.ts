import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { neon, neonConfig } from "@neondatabase/serverless";
import { afterAll, beforeAll } from "vitest";
import { buildBundle } from "../../infra/build/bundle.ts";
import type { Interceptor } from "../../infra/local/gateway.ts";
import { type Stack, type StackOptions, startStack } from "../../infra/local/stack.ts";
import { SCHEMA_VERSION } from "../../src/store/schema.ts";
import { seedPglite } from "./builds.ts";
import { type Connection, connectClient, type Json, type Revision } from "./mcp-client.ts";
import { pooledUrl } from "./pooler.ts";
import { createServiceDatabase, findPostgresBin, startCluster } from "./postgres.ts";
import { borrowDatabase } from "./shared-database.ts";
import { type BorrowedStack, borrowStack } from "./shared-stack.ts";

export type ServiceOptions = Partial<Omit<StackOptions, "database" | "intercept" | "log" | "dataDir" | "port">> & {
  engine?: "pglite";
  /** The server to create the database on, in place of the shared one. `databaseUrl` uses a database as it is. */
  serverUrl?: string;
  /** Whether workerd and the database may have served others before. By default they may, within a run of the tests. */
  shared?: boolean;
  /** For a test that counts Postgres's reads. An open transaction in any database keeps dead rows, and so changes them. */
  ownServer?: boolean;
};
export type Service = Awaited<ReturnType<typeof startService>>;
export type Agent = Awaited<ReturnType<Service["newAgent"]>>;

export const hasPostgres = Boolean(process.env.TEST_DATABASE_URL);

/** A fresh database behind the real Worker, on a free port. The rate limit is off unless one is given. */
export async function startService({
  engine,
  shared = Boolean(process.env.TEST_RUN_DIR),
  ownServer,
  serverUrl = process.env.TEST_DATABASE_URL,
  ...rest
}: ServiceOptions = {}) {
  const bundleDir = rest.bundleDir ?? process.env.TEST_BUNDLE_DIR ?? (await buildBundle());
  const cluster = ownServer && findPostgresBin() ? await startCluster() : undefined;
  if (cluster) serverUrl = cluster.url;
  const provide = shared && serverUrl === process.env.TEST_OWN_SERVER ? borrowDatabase : createServiceDatabase;
  const database = serverUrl && !engine && !rest.databaseUrl ? await provide(serverUrl) : undefined;
  const dataDir = await mkdtemp(join(tmpdir(), "patchdiff-test-"));
  if (!database && !rest.databaseUrl) await seedPglite(dataDir);
  const logs: string[] = [];
  const connections: Connection[] = [];
  let interceptor: Interceptor | undefined;
  const options: StackOptions = {
    rateLimit: 0,
    database: database?.open,
    databaseUrl: database?.url,
    workerUrl: pooledUrl(rest.databaseUrl ?? database?.url),
    ...rest,
    bundleDir,
    dataDir,
    port: 0,
    log: (line) => logs.push(line),
    intercept: (request, run) => (interceptor ? interceptor(request, run) : run()),
  };
  const hasUsualWorker = Object.keys(rest).every((name) => name === "databaseUrl" || name === "workerUrl");
  const runDir = shared && hasUsualWorker && process.env.TEST_RUN_DIR;
  let stack: Stack & Partial<BorrowedStack> = await (runDir ? borrowStack(options, runDir) : startStack(options));
  const { url, adminToken } = stack;

  async function admin(method: string, path: string, body?: unknown): Promise<{ status: number; body: Json }> {
    const headers = { authorization: `Bearer ${adminToken}`, "content-type": "application/json" };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    return { status: response.status, body: text ? JSON.parse(text) : undefined };
  }
  async function create(path: string, attributes: object) {
    const { status, body } = await admin("POST", path, attributes);
    assert.equal(status, 201, `POST ${path}: ${JSON.stringify(body)}\n${logs.slice(-3).join("\n")}`);
    return body;
  }
  async function createTenant(name = `tenant-${crypto.randomUUID()}`): Promise<string> {
    return (await create("/admin/tenants", { name })).tenant_id;
  }
  function createKey(tenantId: string, attributes: object = {}): Promise<{ key_id: string; key: string }> {
    return create(`/admin/tenants/${tenantId}/keys`, { name: "test", ...attributes });
  }
  async function connect(key: string, { revision }: { revision?: Revision } = {}) {
    const connection = await connectClient(url, key, revision);
    connections.push(connection);
    return connection;
  }
  /** Runs statements in one transaction through the gateway (and any interceptor), and gives the rows of each. */
  async function batchAsWorker(statements: [text: string, params?: unknown[]][]): Promise<Json[][]> {
    // The driver has one endpoint for the whole process, which other tests set too.
    neonConfig.fetchEndpoint = (_host, port) => `http://127.0.0.1:${port}/sql`;
    const sql = neon(stack.gateway.connectionString);
    const queries = statements.map(([text, params]) => sql.query(text, params));
    return (await sql.transaction([sql`select enter_service(${SCHEMA_VERSION}, null)`, ...queries])).slice(1);
  }

  return {
    url,
    adminToken,
    /** The owner's connection string; undefined on PGlite. */
    databaseUrl: options.databaseUrl,
    /** The Worker's log lines. One may arrive just after its reply: use `expect.poll`. */
    logs,
    admin,
    createTenant,
    createKey,
    connect,
    batchAsWorker,
    /** A new tenant, a key with these attributes, and a connected client. */
    async newAgent(attributes: object = {}, connectOptions: { revision?: Revision } = {}) {
      const tenantId = await createTenant();
      const { key, key_id } = await createKey(tenantId, attributes);
      return { tenantId, key, keyId: key_id, ...(await connect(key, connectOptions)) };
    },
    sql: (text: string, params?: unknown[]): Promise<Json[]> => stack.database.queryAsOwner(text, params),
    sqlAsWorker: async (text: string, params?: unknown[]) => (await batchAsWorker([[text, params]])).flat(),
    setInterceptor(next: Interceptor | undefined) {
      interceptor = next;
    },
    scheduled: () => stack.scheduled(),
    /** Kills workerd alone, and starts a new one. */
    restartWorker: () => stack.restartWorker(),
    /** Stops the whole stack, and starts it again on the same data and port. */
    async restart() {
      await stack.stop();
      stack = await startStack({ ...options, adminToken, port: Number(new URL(url).port) });
    },
    async stop() {
      await Promise.all(connections.map(({ client }) => client.close()));
      await (stack.handOn ?? stack.stop)();
      await (cluster?.stop ?? database?.drop)?.();
      await rm(dataDir, { recursive: true, force: true });
    },
  };
}

/** One service for the enclosing file or `describe`. Its members exist once the tests run. */
export function useService(options: ServiceOptions = {}): Service {
  const service = {} as Service;
  beforeAll(async () => void Object.assign(service, await startService(options)));
  afterAll(() => service.stop?.());
  return service;
}
