import type { Json } from "./mcp-client.ts";
import type { Service } from "./service.ts";

/** `rows` are table rows and index entries. The machine's load can change neither count. */
export type Work = { buffers: number; rows: number };

const COUNTERS = {
  query: `select sum(pg_stat_get_xact_blocks_fetched(oid))::text, sum(pg_stat_get_xact_tuples_returned(oid))::text
            from pg_class where relnamespace in ('public'::regnamespace, 'pg_toast'::regnamespace)`,
  params: [],
};

/** What Postgres reads for an action, as it counts that within the Worker's own transactions. */
export async function workOf(service: Service, action: () => Promise<unknown>): Promise<Work> {
  const work = { buffers: 0, rows: 0 };
  service.setInterceptor(async ({ queries }, run) => {
    queries.unshift(COUNTERS);
    queries.push(COUNTERS);
    const reply: Json = await run();
    if (reply.status !== 200) return reply;
    const [before, after] = [reply.body.results.shift().rows[0], reply.body.results.pop().rows[0]];
    work.buffers += after[0] - before[0];
    work.rows += after[1] - before[1];
    return reply;
  });
  await action().finally(() => service.setInterceptor(undefined));
  return work;
}
