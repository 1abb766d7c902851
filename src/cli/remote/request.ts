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
export async function backOff(attempt: number, askedMs: number = 0, signal?: AbortSignal): Promise<boolean> {
  if (attempt + 1 >= ATTEMPTS) return false;
  const delayMs = Math.min(LONGEST_DELAY_MS, Math.max(askedMs, FIRST_DELAY_MS * 2 ** attempt));
  await sleep(delayMs, undefined, { signal });
  return true;
}

export interface RequestOptions {
  method?: string;
  body?: object;
  /** If false, it is sent again only after a 429, which proves that it did not run. */
  repeatable?: boolean;
  signal?: AbortSignal;
}

/** The body of a successful reply. */
export async function request(endpoint: Endpoint, path: string, options: RequestOptions = {}): Promise<string> {
  const { response, text } = await patientFetch(endpoint, path, options);
  if (response.ok) return text;
  const failure = decodeJson(failureSchema, text);
  if (failure) throw new Refusal(failure);
  throw new Error(`${endpoint.url}${path} answered ${response.status}. Check the URL.`);
}

async function patientFetch(
  { url, token }: Endpoint,
  path: string,
  { body, method = body ? "POST" : "GET", repeatable = true, signal }: RequestOptions,
): Promise<{ response: Response; text: string }> {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const init = { method, headers, body: JSON.stringify(body), signal };
  for (let attempt = 0; ; attempt++) {
    try {
      const response = await fetch(url + path, init);
      // Read here, so that a reply cut short is tried again too.
      const text = await response.text();
      const mayPass = response.status === 429 || (repeatable && GATEWAY_FAILURES.includes(response.status));
      const askedMs = Number(response.headers.get("retry-after")) * 1000 || 0;
      if (mayPass && (await backOff(attempt, askedMs, signal))) continue;
      return { response, text };
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      const hopeless = !repeatable || signal?.aborted || hasCode(cause, "ECONNREFUSED", "ENOTFOUND");
      if (!hopeless && (await backOff(attempt, 0, signal))) continue;
      const { code, message } = cause as NodeJS.ErrnoException;
      throw new Error(`Cannot reach ${new URL(url).origin} (${code ?? message}). Is the service running?`, { cause });
    }
  }
}

export function parseReply<Reply>(schema: z.ZodType<Reply>, text: string): Reply {
  const reply = decodeJson(schema, text);
  if (reply === undefined) throw new Error("The reply is not one that PatchDIFF sends. Check the URL.");
  return reply;
}
