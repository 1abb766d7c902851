import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import * as z from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { Refusal } from "../terminal/errors.ts";
import type { Endpoint } from "./endpoint.ts";
import { exchange } from "./exchange.ts";

const LONGEST_WAIT_MS = 60_000;
const LASTING_FAULTS = /^(ECONNREFUSED|ENOTFOUND)$|CERT/;
const GATEWAY_FAILURES = [502, 503, 504];

export const failureSchema = z.looseObject({ status: z.string(), code: z.string(), failure_detail: z.string() });
export type Failure = z.infer<typeof failureSchema>;

/** Marks a failure as one that may pass, after at least `waitMs`. */
export function passing(error: Error, waitMs: number = 0): Error {
  return Object.assign(error, { waitMs: Math.min(waitMs, LONGEST_WAIT_MS) });
}

export function patiently<Result>(attempt: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  const shouldRetry = ({ error }: { error: Error }): boolean | Promise<boolean> =>
    "waitMs" in error && sleep(Number(error.waitMs), true, { signal });
  return pRetry(attempt, { retries: 5, minTimeout: 250, signal, shouldRetry });
}

export interface RequestOptions {
  method?: string;
  /** JSON, unless it is bytes. */
  body?: object;
  /** If false, it is sent again only after a 429, which proves that it did not run. */
  repeatable?: boolean;
  signal?: AbortSignal;
}

/** The body of a successful reply. */
export function requestBytes(endpoint: Endpoint, path: string, options: RequestOptions = {}): Promise<Buffer> {
  return patiently(() => requestOnce(endpoint, path, options), options.signal);
}

export async function request(endpoint: Endpoint, path: string, options?: RequestOptions): Promise<string> {
  return (await requestBytes(endpoint, path, options)).toString();
}

export async function requestOnce(
  { url, token }: Endpoint,
  path: string,
  { body, method = body ? "POST" : "GET", repeatable = true, signal }: RequestOptions,
): Promise<Buffer> {
  const unreachable = (cause: NodeJS.ErrnoException): never => {
    const message = `Cannot reach ${new URL(url).origin} (${cause.code ?? cause.message}). Is the service running?`;
    const failure = new Error(message, { cause });
    throw repeatable && !LASTING_FAULTS.test(cause.code ?? "") ? passing(failure) : failure;
  };
  const bytes = body instanceof Uint8Array ? body : undefined;
  const headers = {
    authorization: `Bearer ${token}`,
    // Cloudflare may challenge a client that has none.
    "user-agent": "patchdiff",
    "content-type": `application/${bytes ? "octet-stream" : "json"}`,
  };
  const sent = bytes ?? JSON.stringify(body);
  const response = await exchange(url + path, { method, headers, signal }, sent).catch(unreachable);
  if (response.status < 300) return response.body;

  const refusal = decodeJson(failureSchema, response.body.toString());
  const failure = refusal
    ? new Refusal(refusal)
    : new Error(`${url}${path} answered ${response.status}. Check the URL.`);
  const mayPass = response.status === 429 || (repeatable && GATEWAY_FAILURES.includes(response.status));
  throw mayPass ? passing(failure, Number(response.headers["retry-after"]) * 1000 || 0) : failure;
}

export function parseReply<Reply>(schema: z.ZodType<Reply>, text: string): Reply {
  const reply = decodeJson(schema, text);
  if (reply !== undefined) return reply;
  throw new Error("This command cannot read the reply. Check the URL, and that the service is of the same release.");
}
