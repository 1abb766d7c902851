// One repository's REST API on GitHub or Gitea: its address, pages, rate limits and errors.

import { setTimeout as sleep } from "node:timers/promises";
import type * as z from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { expectSafeForKeys } from "../remote/endpoint.ts";

/** Under the time for which a mirror has the right to open a pull request: see `claim_opening`. */
const TIMEOUT_MS = 20_000;
const PAGE_SIZE = 100;
const CACHED_REPLIES = 2000;
/** GitHub asks for this pause between writes, and for a minute, then twice that, after a limit that names no time. */
const WRITE_GAP_MS = 1000;
const FIRST_PAUSE_MS = 60_000;
const LONGEST_PAUSE_MS = 60 * 60_000;
/** `up` has only the variable. */
const NAME_THE_API = "name the forge's API with --forge-url or PATCHDIFF_FORGE_URL";

interface Reply {
  text: string;
  headers: Headers;
}

/** The forge's own refusal. A rate limit is none. */
export class ForgeError extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** For `catch`: gives undefined for these statuses. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ForgeError && statuses.includes(error.status))) throw error;
    return undefined;
  };
}

export class ForgeApi {
  readonly owner: string;
  readonly url: string;
  readonly #token: string;
  /** A reply that has not changed does not count against GitHub's rate. */
  readonly #cache = new Map<string, Reply>();
  #pausedUntil = 0;
  /** By method. Writes have a limit of their own, which a read that passes does not end. */
  readonly #limitsInARow = new Map<string, number>();
  #wroteAt = 0;

  /** Without `apiUrl`, any host but github.com is taken for a Gitea. */
  constructor(originUrl: string, token: string, apiUrl?: string) {
    const url = URL.parse(originUrl.replace(/^(?:[^@/]+@)?([^:/]+):(?!\/\/)\/?/, "ssh://$1/"));
    const [, folder, owner, name] = url?.pathname.match(/^(.*)\/([^/]+)\/([^/]+?)(?:\.git)?\/?$/) ?? [];
    if (!url?.hostname || !owner) throw new Error("The origin is on no forge. Unset PATCHDIFF_FORGE_TOKEN.");
    if (!/^[!-~]+$/.test(token)) throw new Error("PATCHDIFF_FORGE_TOKEN holds a space or a character beyond ASCII.");
    const site = url.protocol.startsWith("http") ? url.origin + folder : `https://${url.hostname}`;
    const isGitHub = /^(ssh\.|www\.)?github\.com$/i.test(url.hostname);
    const api = URL.parse(apiUrl ?? (isGitHub ? "https://api.github.com" : `${site}/api/v1`));
    if (!api || !/^https?:$/.test(api.protocol))
      throw new Error("--forge-url or PATCHDIFF_FORGE_URL must start with https://.");
    expectSafeForKeys(api);
    this.url = `${api.origin}${api.pathname.replace(/\/$/, "")}/repos/${owner}/${name}`;
    this.owner = owner;
    this.#token = token;
  }

  async get<Value>(schema: z.ZodType<Value>, route: string): Promise<Value> {
    return this.#parse(schema, await this.#send("GET", route));
  }

  /** Pages are asked for by number. The address of the next is not used, so the token goes to no other. */
  async list<Item>(schema: z.ZodType<Item>, route: string, filter: Record<string, string> = {}): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; ; page++) {
      const pageRoute = `${route}?${new URLSearchParams(filter)}&per_page=${PAGE_SIZE}&limit=${PAGE_SIZE}&page=${page}`;
      const reply = await this.#send("GET", pageRoute);
      const found = this.#parse(schema.array(), reply);
      items.push(...found);
      // Some of Gitea's lists have only the count.
      const { headers } = reply;
      const hasMore =
        headers.get("link")?.includes('rel="next"') || Number(headers.get("x-total-count")) > items.length;
      if (hasMore && found.length > 0) continue;
      // A full last page is still the same when another has come after it.
      if (found.length >= PAGE_SIZE) this.#cache.delete(pageRoute);
      return items;
    }
  }

  async write<Value>(schema: z.ZodType<Value>, method: "POST" | "PATCH", route: string, body: object): Promise<Value> {
    await sleep(Math.max(0, this.#wroteAt + WRITE_GAP_MS - Date.now()));
    this.#wroteAt = Date.now();
    return this.#parse(schema, await this.#send(method, route, body));
  }

  #parse<Value>(schema: z.ZodType<Value>, { text }: Reply): Value {
    const value = decodeJson(schema, text);
    if (value !== undefined) return value;
    throw new Error(`${this.url} answers as neither GitHub nor Gitea: ${NAME_THE_API}.`);
  }

  async #send(method: string, route: string, body?: object): Promise<Reply> {
    if (Date.now() < this.#pausedUntil) throw this.#paused();
    const cached = method === "GET" ? this.#cache.get(route) : undefined;
    // No API version is named, since GitHub retires them. No field is needed that its versions differ in.
    const sent = {
      authorization: `Bearer ${this.#token}`,
      accept: "application/vnd.github+json, application/json",
      "content-type": "application/json",
      "user-agent": "patchdiff",
      ...(cached && { "if-none-match": cached.headers.get("etag") ?? "" }),
    };
    const options = { method, headers: sent, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
    const unreachable = (): never => {
      const site = new URL(this.url).origin;
      throw new Error(`Cannot reach ${site}. Check the network, or ${NAME_THE_API}.`);
    };
    const response = await fetch(`${this.url}/${route}`, options).catch(unreachable);
    const reply = { text: await response.text().catch(unreachable), headers: response.headers };
    this.#heedLimits(method, response.status, reply);
    if (cached && response.status === 304) return cached;
    if (!response.ok) throw this.#refusal(response.status, reply);
    if (this.#cache.size >= CACHED_REPLIES) this.#cache.clear();
    if (method === "GET" && reply.headers.has("etag")) this.#cache.set(route, reply);
    return reply;
  }

  #heedLimits(method: string, status: number, { headers, text }: Reply): void {
    const isSpent = headers.get("x-ratelimit-remaining") === "0";
    const resetAt = (isSpent && Number(headers.get("x-ratelimit-reset")) * 1000) || 0;
    const askedMs = Number(headers.get("retry-after")) * 1000 || 0;
    const isLimited =
      status === 429 ||
      (status === 403 && (isSpent || askedMs > 0 || /rate limit/i.test(text))) ||
      (status === 422 && /submitted too quickly|"code":\s*"abuse"/.test(text));
    const limitsBefore = this.#limitsInARow.get(method) ?? 0;
    const ownMs = Math.min(FIRST_PAUSE_MS * 2 ** limitsBefore, LONGEST_PAUSE_MS);
    const pauseMs = askedMs || (resetAt > Date.now() ? 0 : ownMs);
    this.#pausedUntil = Math.max(resetAt, isLimited ? Date.now() + pauseMs : 0);
    this.#limitsInARow.set(method, isLimited ? limitsBefore + 1 : 0);
    if (isLimited) throw this.#paused();
  }

  #refusal(status: number, { headers, text }: Reply): ForgeError {
    const answered = `${this.url} answered ${status}.`;
    if (status === 401) {
      const advice = "PATCHDIFF_FORGE_TOKEN is wrong, expired or revoked. Start the mirror with a new one.";
      return new ForgeError(`${answered} ${advice}`, status);
    }
    // GitHub answers 404 for a private repository that the token does not reach.
    const needed = headers.get("x-accepted-github-permissions");
    const right = `the right to read and write this repository's pull requests${needed ? ` (${needed})` : ""}`;
    const orElse = status === 404 ? `, or ${NAME_THE_API}` : "";
    const advice = status === 403 || status === 404 ? `Give PATCHDIFF_FORGE_TOKEN ${right}${orElse}. ` : "";
    const said = status >= 500 ? "The mirror will try again." : text.replaceAll(this.#token, "…").slice(0, 500);
    return new ForgeError(`${answered} ${advice}${said.trim()}`, status);
  }

  #paused(): Error {
    const until = new Date(this.#pausedUntil).toJSON();
    return new Error(`The forge limits the token's rate. Pull requests wait until ${until}.`);
  }
}
