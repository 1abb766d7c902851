import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import * as z from "zod";
import { NEON_BYTES_EACH_WAY } from "../../src/core/limits.ts";
import { WORKER_ROLE } from "../roles.ts";
import { ConnectError, type Database, type Statement } from "./database.ts";

export type SqlRequest = { queries: Statement[] };
export type SqlReply = { status: number; body: object };

/** Stands around each request. Every call of `run` executes it; "drop" cuts the connection with no reply. */
export type Interceptor = (request: SqlRequest, run: () => Promise<SqlReply>) => Promise<SqlReply | "drop">;

export type Gateway = { endpoint: string; connectionString: string; close(): Promise<void> };

type Transactor = Pick<Database, "transact">;

const statement = z.object({ query: z.string(), params: z.array(z.string().nullable()).default([]) });
const requestBody = z.union([z.object({ queries: z.array(statement) }), statement]);

const ISOLATION_LEVELS = new Map([
  ["ReadUncommitted", "read uncommitted"],
  ["ReadCommitted", "read committed"],
  ["RepeatableRead", "repeatable read"],
  ["Serializable", "serializable"],
]);

/** Serves Neon's SQL-over-HTTP protocol on loopback, to the holder of a credential made here. */
export async function startGateway(database: Transactor, intercept: Interceptor = (_, run) => run()): Promise<Gateway> {
  const password = randomBytes(32).toString("hex");
  // No idle timeout: closing a connection just as workerd reuses it would lose a request.
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      const reply = hasPassword(request, password)
        ? await answer(request, database, intercept)
        : proxyError(400, `password authentication failed for user '${WORKER_ROLE}'`);
      if (reply === "drop") return void response.destroy();
      send(response, reply);
    } catch (error) {
      // Not a 500, which says that nothing ran.
      send(response, proxyError(502, String(error)));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    endpoint: `http://${address}/sql`,
    connectionString: `postgresql://${WORKER_ROLE}:${password}@${address}/patchdiff`,
    close: async () => {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

function send(response: ServerResponse, reply: SqlReply): void {
  const body = Buffer.from(JSON.stringify(reply.body));
  const headers = { "content-type": "application/json", "content-length": body.length };
  // Neon also rolls back. Here the transaction has ended, but only one that writes nothing has so large a reply.
  if (body.length > NEON_BYTES_EACH_WAY) send(response, tooLarge(507, "response"));
  else response.writeHead(reply.status, headers).end(body);
}

function hasPassword(request: IncomingMessage, password: string): boolean {
  const offered = URL.parse(String(request.headers["neon-connection-string"]))?.password ?? "";
  return timingSafeEqual(hash("sha256", offered, "buffer"), hash("sha256", password, "buffer"));
}

async function answer(
  request: IncomingMessage,
  database: Transactor,
  intercept: Interceptor,
): Promise<SqlReply | "drop"> {
  if (request.method !== "POST" || request.url !== "/sql") return { status: 404, body: { message: "Use POST /sql." } };
  const bytes = Buffer.concat(await request.toArray());
  if (bytes.length > NEON_BYTES_EACH_WAY) return tooLarge(413, "request");
  const parsed = requestBody.safeParse(JSON.parse(bytes.toString()));
  if (!parsed.success) return proxyError(400, z.prettifyError(parsed.error));
  const body = parsed.data;
  const queries = "queries" in body ? body.queries : [body];
  return intercept({ queries }, async () => {
    try {
      const results = await database.transact(queries, transactionModes(request.headers));
      return { status: 200, body: "queries" in body ? { results } : { ...results[0] } };
    } catch (error) {
      return failureReply(error as Error);
    }
  });
}

function transactionModes(headers: IncomingHttpHeaders): string {
  const level = ISOLATION_LEVELS.get(String(headers["neon-batch-isolation-level"]));
  return [
    level && `isolation level ${level}`,
    headers["neon-batch-read-only"] === "true" && "read only",
    headers["neon-batch-deferrable"] === "true" && "deferrable",
  ]
    .filter(Boolean)
    .join(", ");
}

/** As Neon's proxy answers: 500 if it got no connection, and 400 once it had one, whoever failed. */
function failureReply(error: Error): SqlReply {
  if (!(error instanceof ConnectError)) return postgresError(400, error) ?? proxyError(400, "connection closed");
  return postgresError(500, error.cause as Error) ?? proxyError(500, "Couldn't connect to compute node");
}

function postgresError(status: number, error: Error): SqlReply | undefined {
  if (!("severity" in error)) return undefined;
  // PGlite adds the query and its parameters, which Neon does not send back.
  const unsent = { query: undefined, params: undefined, queryOptions: undefined };
  return { status, body: { ...error, message: error.message, ...unsent } };
}

function proxyError(status: number, message: string): SqlReply {
  return { status, body: { message, code: "" } };
}

function tooLarge(status: number, what: string): SqlReply {
  return proxyError(status, `${what} is too large (max is ${NEON_BYTES_EACH_WAY} bytes)`);
}
