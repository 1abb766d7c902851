import { appendFile, cp, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAIN_MODULE } from "../../infra/local/bundle.ts";
import { newProject, numbered } from "../service/project/support.ts";
import { browserTest, openPage } from "../support/browser.ts";
import type { Json } from "../support/mcp-client.ts";
import { targetAt } from "../support/operations.ts";
import { startService, useService } from "../support/service.ts";
import { sessionCookie } from "../support/session.ts";
import { visitorOf } from "./support.ts";
import { tabOf } from "./tab.ts";

const RATE_LIMIT = 12;
const service = useService({ rateLimit: RATE_LIMIT });

const newKey = async (attributes: object = {}) => service.createKey(await service.createTenant(), attributes);
const send = (address: string, key: string) =>
  fetch(service.url + address, {
    method: "POST",
    body: new URLSearchParams({ key }),
    headers: { origin: service.url },
    redirect: "manual",
  });
const isRefusal = ({ headers }: Response) => headers.get("location")?.includes("key_problem") ?? true;

/** A browser keeps what it posted for a page that it shows, so the form comes again by a redirect. */
async function expectForm(response: Response, reason: string) {
  expect(response.status).toBe(303);
  expect(response.headers.get("set-cookie")).not.toContain("patchdiff_console");
  const html = await (await fetch(new URL(response.headers.get("location") ?? "", service.url))).text();
  expect(html).toMatch(new RegExp(`role="alert"[^>]*>[^<]*${reason}.*name="key"`));
  expect(html + response.headers.get("location")).not.toMatch(/Sign out|pdk_\w/);
}

const signIn = (form: Record<string, string>) => visitorOf(service).post("", form);

test("signing in sets a cookie that scripts and other sites' forms cannot use, and shows the key nowhere", async () => {
  const { key } = await newKey();
  const { status, headers } = await signIn({ key: ` ${key}\n` });
  expect([status, headers.get("location")]).toEqual([303, "/console"]);
  expect(headers.getSetCookie().at(-1)).toMatch(/^patchdiff_console_\d+=\S+; Path=\/console; HttpOnly; SameSite=Lax$/);
  expect((await visitorOf(service, key).get("/connect")).html).not.toContain(key);
  expect((await visitorOf(service).get(`/activity?key=${key}`)).heading).toBe("Sign in");
});

test("a copy of the cookie is no API key, and ends with its session", async () => {
  const { key, key_id } = await newKey();
  const [cookie, second] = [await sessionCookie(service, key), await sessionCookie(service, key)];
  const isSignedIn = async (copy: string) =>
    (await (await fetch(`${service.url}/console`, { headers: { cookie: copy } })).text()).includes("Sign out");
  const asKey = await fetch(`${service.url}/v1/key`, { headers: { authorization: `Bearer ${cookie.split("=")[1]}` } });
  expect([asKey.status, await isSignedIn(cookie)]).toEqual([401, true]);

  await visitorOf(service).post("/sign-out", {}, { cookie, origin: service.url });
  expect([await isSignedIn(cookie), await isSignedIn(second)]).toEqual([false, true]);
  await service.sql("update console_sessions set expires_at = now() where key_id = $1", [key_id]);
  expect(await isSignedIn(second)).toBe(false);
});

test("a wrong, revoked or expired key does not sign in, and is not shown back", async () => {
  const [revoked, expired] = [await newKey(), await newKey()];
  await service.sql("update api_keys set revoked_at = now() where key_id = $1", [revoked.key_id]);
  await service.sql("update api_keys set expires_at = now() where key_id = $1", [expired.key_id]);
  for (const key of ["pdk_wrong", service.adminToken, revoked.key, expired.key]) {
    await expectForm(await send("/console", key), "wrong, expired or revoked");
  }
});

test("pages count towards the key's rate limit", async () => {
  const visitor = visitorOf(service, (await newKey()).key);
  let page = await visitor.get("/connect");
  // Twice the limit, since a period may end on the way.
  for (let calls = 0; calls < 2 * RATE_LIMIT && page.status === 200; calls++) page = await visitor.get("/connect");
  expect([page.status, page.heading, page.headers.get("retry-after")]).toEqual([429, "Rate limited", "60"]);
  expect(page.headers.get("set-cookie")).toBeNull();
});

async function consentAddress() {
  const redirect_uri = `${service.url}/callback`;
  const body = JSON.stringify({ redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" });
  const headers = { "content-type": "application/json" };
  const registered = await fetch(`${service.url}/oauth/register`, { method: "POST", body, headers });
  const { client_id } = (await registered.json()) as Json;
  const pkce = { code_challenge: "c".repeat(43), code_challenge_method: "S256" };
  return `/oauth/authorize?${new URLSearchParams({ client_id, response_type: "code", redirect_uri, ...pkce })}`;
}

describe.each([
  ["sign-in", async () => "/console/sign-in"],
  ["consent", consentAddress],
])("the %s form comes again, with the reason,", (_form, addressOf) => {
  test("while the database is down, whether or not the Worker knows the key", async () => {
    const [address, known, unknown] = [await addressOf(), await newKey(), await newKey()];
    await send(address, known.key);
    service.setInterceptor(async () => "drop");
    onTestFinished(() => service.setInterceptor(undefined));
    for (const { key } of [known, unknown]) await expectForm(await send(address, key), "database did not answer");
  });

  test("over the rate limit", async () => {
    const [address, { key }] = [await addressOf(), await newKey()];
    let response = await send(address, key);
    for (let calls = 0; calls < 2 * RATE_LIMIT && !isRefusal(response); calls++) response = await send(address, key);
    await expectForm(response, "rate limit");
  });
});

test("the root leads a browser to the console, and a final slash changes no route", async () => {
  const root = (accept: string) => fetch(`${service.url}/`, { headers: { accept }, redirect: "manual" });
  expect((await root("text/html,*/*")).headers.get("location")).toBe("/console");
  expect(await (await root("application/json")).json()).toMatchObject({ code: "not_found" });

  const { key } = await newKey();
  expect((await visitorOf(service, key).get("/connect/")).heading).toBe("Connect an agent");
  // Longer than the routes that take no document allow.
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }).padEnd(100_000);
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  expect(await (await fetch(`${service.url}/mcp/`, { method: "POST", body, headers })).text()).toContain(
    "patchdiff_read",
  );
});

test("over HTTPS the cookie is Secure, when it is set and when it is cleared", async () => {
  // Cloudflare ends TLS, and hands the Worker an https: address. So does this wrapper.
  const bundleDir = await mkdtemp(join(tmpdir(), "patchdiff-https-"));
  onTestFinished(() => rm(bundleDir, { recursive: true }));
  await cp(process.env.TEST_BUNDLE_DIR as string, bundleDir, { recursive: true });
  const main = join(bundleDir, MAIN_MODULE);
  const worker = [...(await readFile(main, "utf8")).matchAll(/([\w$]+) as default\b/g)].at(-1)?.[1];
  await appendFile(
    main,
    `\nconst plainFetch = ${worker}.fetch;
     ${worker}.fetch = (request, ...rest) =>
       plainFetch(new Request("https://localhost" + new URL(request.url).pathname, request), ...rest);`,
  );
  const secure = await startService({ bundleDir });
  onTestFinished(() => secure.stop());
  const { key } = await secure.createKey(await secure.createTenant());
  const cookieFrom = async (path: string, form: Record<string, string>) =>
    (await visitorOf(secure).post(path, form, { origin: "https://localhost" })).headers.getSetCookie().at(-1);
  expect(await cookieFrom("", { key })).toMatch(
    /^patchdiff_console=\S+; Path=\/console; HttpOnly; Secure; SameSite=Lax$/,
  );
  expect(await cookieFrom("/sign-out", {})).toMatch(/^patchdiff_console=; Max-Age=0.*; Secure/);
});

async function signInAt(page: Page, address: string, key: string) {
  await page.goto(address);
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

browserTest("a link to a line opens there after signing in, and Back after signing out does not show it", async () => {
  const agent = await newProject(service, { "private.txt": numbered(200, (n) => `private ${n + 1}\n`).join("") });
  const { key } = await service.createKey(agent.tenantId);
  const address = `${service.url}/console/files/${await targetAt(service, agent.tenantId, "private.txt")}?version=0`;
  const page = await openPage();
  for (const fragment of ["", "#L150"]) {
    await signInAt(page, address + fragment, key);
    await page.waitForLoadState();
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("API key").waitFor();
    // Playwright's own goBack waits for a load, which a cached page never has. The page may go before it has replied.
    await page.evaluate("history.back()").catch((error) => expect(error.message).toContain("context was destroyed"));
    const shown = () => page.evaluate("[location.href, document.querySelector('h1')?.textContent]").catch(String);
    await expect.poll(shown, { timeout: 10_000 }).toEqual([address + fragment, "Sign in"]);
  }
  await page.goto("about:blank");
  await signInAt(page, `${address}#L150`, key);
  await expect.poll(() => page.locator(":target").textContent()).toContain("private 150");
  expect(await page.evaluate("scrollY")).toBeGreaterThan(1000);
});

browserTest("two local services in one browser both stay signed in", async () => {
  const other = await startService();
  onTestFinished(() => other.stop());
  const page = await openPage();
  for (const each of [service, other]) {
    await signInAt(page, `${each.url}/console`, (await each.createKey(await each.createTenant())).key);
  }
  for (const { url } of [service, other]) {
    await page.goto(`${url}/console`);
    expect(await page.locator("h1").textContent()).toBe("No files yet");
  }
});

browserTest("a typed key, refused or not, stays neither in its field nor in the browser's history", async () => {
  const { key } = await newKey();
  const tab = await tabOf(await openPage());
  async function signInWith(secret: string) {
    await tab.type("[name=key]", secret);
    await tab.press(/^Sign in$/);
  }
  async function expectEmptyAfterBack() {
    await tab.go(-1);
    expect(await tab.value("[name=key]")).toBeFalsy();
    await tab.go(1);
  }
  await tab.open(`${service.url}/console`);
  service.setInterceptor(async () => "drop");
  await signInWith(key).finally(() => service.setInterceptor(undefined));
  expect(await tab.text()).toContain("database did not answer");
  await expectEmptyAfterBack();
  for (let round = 0; round < 2; round++) {
    await signInWith(key);
    await expectEmptyAfterBack();
    await tab.press(/^Sign out$/);
  }
  while (await tab.go(-1)) {
    expect(await tab.value("[name=key]")).toBe("");
    await tab.reload();
    expect(await tab.value("[name=key]")).toBe("");
  }
});

browserTest("Back from the consent page's Allow or Deny finds its field empty", async () => {
  const { key } = await newKey();
  const page = await openPage();
  const tab = await tabOf(page);
  for (const button of [/^Allow$/, /^Deny$/]) {
    await tab.open(service.url + (await consentAddress()));
    await tab.run("document.querySelector('[name=key]').focus()");
    await page.keyboard.insertText(key);
    await tab.press(button);
    expect(await tab.run("location.pathname")).toBe("/callback");
    await tab.go(-1);
    expect(await tab.value("[name=key]")).toBe("");
  }
});

browserTest("signing in from a download link leads to the file's page", async () => {
  const agent = await newProject(service, { "a.txt": "one\n" });
  const { key } = await service.createKey(agent.tenantId);
  const page = await openPage();
  page.setDefaultTimeout(10_000);
  const file = `${service.url}/console/files/${await targetAt(service, agent.tenantId, "a.txt")}`;
  await signInAt(page, `${file}/download?version=0`, key);
  expect(page.url()).toBe(`${file}?version=0`);
});
