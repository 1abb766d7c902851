import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { hasCode, Refusal } from "../terminal/errors.ts";
import type { Endpoint } from "./endpoint.ts";

const ATTEMPTS = 6;
const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 60_000;
const GATEWAY_FAILURES = [502, 503, 504];

export const failureSchema = z.looseObject({ status: z.string(), code: z.string(), failure_detail: z.string() });
export type Failure = z.infer<typeof failureSchema>;

/** Waits before another attempt, or says that there is to be none. */
export async function backOff(attempt: number, askedMs: number = 0, signal?: AbortSignal | null): Promise<boolean> {
  if (attempt + 1 >= ATTEMPTS) return false;
  await sleep(Math.min(LONGEST_DELAY_MS, Math.max(askedMs, FIRST_DELAY_MS * 2 ** attempt)), undefined, {
    signal: signal ?? undefined,
  });
  return true;
}

/** A request that is not `repeatable` is sent again only after a 429, which proves that it did not run. */
async function patientFetch(url: string, init: RequestInit, repeatable = true): Promise<Response> {
  for (let attempt = 0; ; attempt++) {
    try {
      const response = await fetch(url, init);
      // Read here, so that a reply cut short is tried again too.
      const body = await response.arrayBuffer();
      const passing = response.status === 429 || (repeatable && GATEWAY_FAILURES.includes(response.status));
      if (passing && (await backOff(attempt, Number(response.headers.get("retry-after")) * 1000 || 0, init.signal)))
        continue;
      return new Response(body.byteLength > 0 ? body : null, response);
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      const hopeless = !repeatable || init.signal?.aborted || hasCode(cause, "ECONNREFUSED", "ENOTFOUND");
      if (!hopeless && (await backOff(attempt, 0, init.signal))) continue;
      const { code, message } = cause as NodeJS.ErrnoException;
      throw new Error(`Cannot reach ${new URL(url).origin} (${code ?? message}). Is the service running?`, { cause });
    }
  }
}

export interface RequestOptions {
  method?: string;
  body?: object;
  repeatable?: boolean;
  signal?: AbortSignal;
}

/** The body of a successful reply. */
export async function request({ url, token }: Endpoint, path: string, options: RequestOptions = {}): Promise<string> {
  const { body, method = body ? "POST" : "GET", repeatable, signal } = options;
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await patientFetch(url + path, { method, headers, body: JSON.stringify(body), signal }, repeatable);
  const text = await response.text();
  if (response.ok) return text;
  const failure = decodeJson(failureSchema, text);
  throw failure ? new Refusal(failure) : new Error(`${url}${path} answered ${response.status}. Check the URL.`);
}

export function parseReply<Reply>(schema: z.ZodType<Reply>, text: string): Reply {
  const reply = decodeJson(schema, text);
  if (reply === undefined) throw new Error("The reply is not one that PatchDIFF sends. Check the URL.");
  return reply;
}
