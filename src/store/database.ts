import type { DurableObjectNamespace } from "@cloudflare/workers-types";
import { type NeonQueryFunction, neon, neonConfig } from "@neondatabase/serverless";
import type * as z from "zod";
import { NEON_BYTES_EACH_WAY } from "../core/limits.ts";
import { utf8Length } from "../core/text/offsets.ts";
import { Bell } from "./bell.ts";
import { DatabaseError, isDatabaseError } from "./errors.ts";
import { gathering, type Send, type Statement } from "./gather.ts";
import { makeRoomFor } from "./room.ts";
import { SCHEMA_VERSION } from "./schema.ts";

/** Longer than the longest wait for a lock, so that Postgres normally gives up first. */
const TIMEOUT_MS = 30_000;
/** The driver never retries, and a compute that is suspending or restarting turns connections away for a moment. */
const RECONNECT_DELAYS_MS = [250, 1000];

/** Runs one statement in one round trip, and parses its rows. */
export interface Db {
  query<Row>(row: z.ZodType<Row>, text: string, params?: unknown[], timeoutMs?: number): Promise<Row[]>;
}

export interface ConnectionSettings {
  url: string;
  /** Where to send queries instead of the Neon host in `url`. */
  endpoint: string | undefined;
  bells: DurableObjectNamespace;
}

/** For work that no key asked for, such as audits. */
export interface OperatorDb extends Db {
  asTenant(tenantId: string): Db;
}

let driver: { url: string; sql: NeonQueryFunction<false, false> } | undefined;

/**
 * One request's use of the database. By itself it has no tenant, so row-level
 * security shows it nothing and it can call only the operator's functions.
 */
export class Database implements Db {
  trips = 0;
  /** For the log, since a use case may answer for a failure without throwing it. */
  lastError: DatabaseError | undefined;
  /** Whether a query has put the key given to `asKey` to Postgres, and whether it was refused. */
  keyState: "unchecked" | "checked" | "refused" = "unchecked";
  readonly #settings: ConnectionSettings;

  constructor(settings: ConnectionSettings) {
    this.#settings = settings;
  }

  query<Row>(row: z.ZodType<Row>, text: string, params: unknown[] = []): Promise<Row[]> {
    return lastRows(row, this.#send([[text, params]]));
  }

  bell(tenantId: string, project: string): Bell {
    return this.bellNamed(`${tenantId.toLowerCase()}/${project}`);
  }

  bellNamed(name: string): Bell {
    return new Bell(this.#settings.bells, name);
  }

  /** For acting as other keys, whose refusal must not count against this request's own. */
  apart(): Database {
    return new Database(this.#settings);
  }

  /** Every query first checks that the key is still live, then sees only what the key may. */
  asKey(keyId: string): Db {
    return {
      query: async (row, text, params = [], timeoutMs = TIMEOUT_MS) => {
        if (this.keyState === "unchecked") this.keyState = "checked";
        try {
          return await lastRows(row, this.#send([[text, params]], keyId, timeoutMs));
        } catch (error) {
          if (isDatabaseError(error, "key_refused")) this.keyState = "refused";
          throw error;
        }
      },
    };
  }

  /** Queries that are made at the same moment share a trip. Each must be safe to run twice. */
  gathered(): OperatorDb {
    const send: Send = gathering((statements) => this.#send(statements));
    const asTenant = (tenantId: string): Db => {
      const enter: Statement = ["select set_config('patchdiff.tenant_id', $1, true)", [tenantId]];
      return { query: (row, text, params = []) => lastRows(row, send([enter, [text, params]])) };
    };
    // No tenant is named too, or a query would inherit that of the one before it.
    return { ...asTenant(""), asTenant };
  }

  async #send(work: Statement[], keyId: string | null = null, timeoutMs: number = TIMEOUT_MS): Promise<unknown[][]> {
    const statements: Statement[] = [["select enter_service($1, $2)", [SCHEMA_VERSION, keyId]], ...work];
    const sql = driverFor(this.#settings);
    for (let attempt = 0; ; attempt++) {
      const timeout = new AbortController();
      const timer = setTimeout(() => timeout.abort(), timeoutMs);
      this.trips++;
      try {
        const [, ...results] = await sql.transaction(
          statements.map(([text, params]) => sql.query(text, params)),
          { isolationLevel: "ReadCommitted", fetchOptions: { signal: timeout.signal } },
        );
        return results;
      } catch (cause) {
        this.lastError = new DatabaseError(cause);
        const delay = RECONNECT_DELAYS_MS[attempt];
        if (delay === undefined || !this.lastError.neverRan) throw this.lastError;
        await new Promise((resolve) => setTimeout(resolve, delay));
      } finally {
        clearTimeout(timer);
      }
    }
  }
}

async function lastRows<Row>(row: z.ZodType<Row>, results: Promise<unknown[][]>): Promise<Row[]> {
  return ((await results).at(-1) ?? []).map((value) => row.parse(value));
}

/** Neon may cut off an upload that is too large, and a cut would look like a write whose outcome is unknown. */
async function fetchWithinLimit(url: string, request: RequestInit): Promise<Response> {
  const { body } = request;
  const mayBeTooLarge = typeof body === "string" && body.length * 3 > NEON_BYTES_EACH_WAY;
  if (mayBeTooLarge && utf8Length(body) > NEON_BYTES_EACH_WAY) return new Response(null, { status: 413 });
  return withRoom(await fetch(url, request));
}

async function withRoom(response: Response): Promise<Response> {
  const length = response.headers.get("content-length");
  const body = length === null ? await response.arrayBuffer() : undefined;
  makeRoomFor(body?.byteLength ?? Number(length));
  return body ? new Response(body, response) : response;
}

// The HTTP driver holds no connection, so requests can share it.
function driverFor({ url, endpoint }: ConnectionSettings): NeonQueryFunction<false, false> {
  if (driver?.url !== url) {
    neonConfig.fetchFunction = fetchWithinLimit;
    if (endpoint) neonConfig.fetchEndpoint = endpoint;
    driver = { url, sql: neon(url) };
  }
  return driver.sql;
}
