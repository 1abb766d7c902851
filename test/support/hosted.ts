import { appendFile, cp, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { MAIN_MODULE } from "../../infra/local/bundle.ts";
import type { Json } from "./mcp-client.ts";
import { type Service, startService } from "./service.ts";

/** The address under which the Worker sees each request. Nothing ever connects to it. */
export const HOSTED_ORIGIN = "https://patchdiff.example";

export type HostedService = Service & {
  /** Moves the Worker's clock on. */
  advance(ms: number): Promise<unknown>;
  /** Has the Worker's fetch of `url` answered with this JSON. */
  publish(url: string, document: object): Promise<unknown>;
};

/**
 * Runs inside workerd, around the Worker, and plays what Cloudflare does and the local stack does not: a public HTTPS
 * name, and KV's one write a second to a key. Short pauses pass at once, and no fetch but the database's leaves it.
 */
function playCloudflare(worker: Json, origin: string) {
  const [answer, realFetch, realNow, realTimeout] = [worker.fetch, globalThis.fetch, Date.now, globalThis.setTimeout];
  const documents = new Map();
  const writtenAt = new Map();
  let skew = 0;
  let gateway = "";

  Date.now = () => realNow() + skew;
  globalThis.setTimeout = ((wake: () => void, ms = 0) => {
    if (ms > 2000) return realTimeout(wake, ms);
    return realTimeout(() => {
      skew += ms;
      wake();
    });
  }) as Json;
  globalThis.fetch = async (url: Json, init: Json) => {
    if (init?.headers?.["Neon-Connection-String"]) return realFetch(gateway, init);
    return documents.has(url) ? Response.json(documents.get(url)) : new Response(null, { status: 404 });
  };

  function limited(kv: Json) {
    const write =
      (method: string) =>
      async (key: string, ...rest: unknown[]) => {
        if (Date.now() - writtenAt.get(key) < 1000) throw new Error("KV PUT failed: 429 Too Many Requests");
        writtenAt.set(key, Date.now());
        return kv[method](key, ...rest);
      };
    return { get: kv.get.bind(kv), list: kv.list.bind(kv), put: write("put"), delete: write("delete") };
  }

  worker.fetch = async (request: Request, { PATCHDIFF_SQL_ENDPOINT, ...env }: Json, context: unknown) => {
    const { pathname, search } = new URL(request.url);
    if (pathname === "/cloudflare") {
      const { ms = 0, url, document }: Json = await request.json();
      skew += ms;
      documents.set(url, document);
      return new Response();
    }
    gateway = PATCHDIFF_SQL_ENDPOINT;
    return answer(
      new Request(origin + pathname + search, request),
      { ...env, OAUTH_KV: limited(env.OAUTH_KV) },
      context,
    );
  };
}

/** As `useService`, but the Worker finds itself deployed, and a test can move its clock. */
export function useHostedService(): HostedService {
  const tell = (body: object) => fetch(`${service.url}/cloudflare`, { method: "POST", body: JSON.stringify(body) });
  const service = {
    advance: (ms) => tell({ ms }),
    publish: (url, document) => tell({ url, document }),
  } as HostedService;
  let bundleDir: string;
  beforeAll(async () => {
    bundleDir = await mkdtemp(join(tmpdir(), "patchdiff-hosted-"));
    await cp(process.env.TEST_BUNDLE_DIR as string, bundleDir, { recursive: true });
    const main = join(bundleDir, MAIN_MODULE);
    const worker = [...(await readFile(main, "utf8")).matchAll(/([\w$]+) as default\b/g)].at(-1)?.[1];
    await appendFile(main, `\n(${playCloudflare})(${worker}, "${HOSTED_ORIGIN}");\n`);
    Object.assign(service, await startService({ bundleDir }));
  });
  afterAll(async () => {
    await service.stop?.();
    await rm(bundleDir, { recursive: true });
  });
  return service;
}
