import type { BrowserContextOptions } from "playwright-core";
import { expect } from "vitest";
import { type Files, newProject } from "../service/project/support.ts";
import { openPage } from "../support/browser.ts";
import { targetAt } from "../support/operations.ts";
import type { Service } from "../support/service.ts";

export type Visitor = ReturnType<typeof visitorOf>;
export type Shown = Awaited<ReturnType<Visitor["get"]>>;

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", quot: '"', "#39": "'", amp: "&" };
const plain = (html: string) =>
  html.replace(/<[^>]*>/g, "").replace(/&(lt|gt|quot|#39|amp);/g, (_, name) => ENTITIES[name] as string);

async function shown(response: Response) {
  const html = await response.text();
  /** The text of the pattern's group, for each match in the markup. */
  const all = (pattern: RegExp) => [...html.matchAll(new RegExp(pattern, "gs"))].map(([, part]) => plain(part ?? ""));
  return {
    status: response.status,
    headers: response.headers,
    html,
    text: plain(html),
    all,
    heading: all(/<h1[^>]*>(.*?)<\/h1>/)[0],
    intents: all(/<li class="entry[^"]*">.*?<a [^>]*>(.*?)<\/a>/),
    rows: all(/<td class="text">(.*?)<\/td>/),
    source: all(/<pre class="source">(.*?)<\/pre>/)[0],
    previous: all(/rel="prev" href="\/console([^"]*)"/)[0],
    /** Where the first link with this text leads. */
    linkTo: (text: string) => {
      const links = [...html.matchAll(/<a [^>]*href="(?:\/console)?([^"]*)"[^>]*>(.*?)<\/a>/gs)];
      return plain(links.find(([, , label = ""]) => plain(label) === text)?.[1] ?? `/no link "${text}"`);
    },
    /** The hidden fields of the form that has this action. */
    formOf: (action: string): Record<string, string> => {
      const form = html.split("<form").find((each) => each.includes(`name="action" value="${action}"`)) ?? "";
      const fields = form.split("</form>")[0]?.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g) ?? [];
      return Object.fromEntries([...fields].map(([, name, value]) => [name, value]));
    },
    buttons: all(/<button[^>]*>(.*?)<\/button>/).filter((label) => label !== "Sign out"),
    next: all(/rel="next" href="\/console([^"]*)"/)[0],
  };
}

export const cookieNameOf = ({ url }: Service) => `patchdiff_console_${new URL(url).port}`;

/** A browser that holds the key in its cookie, less the rendering. Paths are relative to /console. */
export function visitorOf(service: Service, key?: string) {
  async function send(path: string, init: RequestInit, headers: Record<string, string> = {}) {
    const cookie: Record<string, string> = key ? { cookie: `${cookieNameOf(service)}=${key}` } : {};
    const options: RequestInit = { ...init, redirect: "manual", headers: { ...cookie, ...headers } };
    return shown(await fetch(`${service.url}/console${path}`, options));
  }
  const get = (path: string) => send(path, {});
  const post = (
    path: string,
    form: Record<string, string>,
    headers: Record<string, string> = { origin: service.url },
  ) => send(path, { method: "POST", body: new URLSearchParams(form) }, headers);

  /** The page and every one that follows it. */
  async function pages(first: string) {
    const all: Awaited<ReturnType<typeof shown>>[] = [];
    for (let path: string | undefined = first; path !== undefined; path = all.at(-1)?.next) {
      all.push(await get(path));
      expect(all.at(-1)?.status, path).toBe(200);
    }
    return all;
  }
  return { get, post, pages };
}

export async function newVisitor(service: Service, tenantId: string, attributes: object = {}) {
  return visitorOf(service, (await service.createKey(tenantId, attributes)).key);
}

/** A real browser, signed in. */
export async function signedInPage(service: Service, key: string, options?: BrowserContextOptions) {
  const page = await openPage(options);
  await page.context().addCookies([{ name: cookieNameOf(service), value: key, url: service.url }]);
  return page;
}

/** A new project with these files, an agent to edit them, and a person who looks on. */
export async function watchProject(service: Service, files: Files = {}) {
  const agent = await newProject(service, files);
  const { key } = await service.createKey(agent.tenantId, { name: "ada" });
  const fileAt = async (path: string) => `/files/${await targetAt(service, agent.tenantId, path)}`;
  return { agent, key, fileAt, ...visitorOf(service, key) };
}

export const pageOf = ({ changeset_id }: { changeset_id: string }) => `/changesets/${changeset_id}`;

export const revertForm = () => ({ intent: "Undo", client_request_id: crypto.randomUUID() });
