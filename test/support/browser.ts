import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { onTestFinished, test } from "vitest";

/** The first is Chromium without its toolbar and tabs, which would take half of the time. */
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const ADVICE = `Put one of ${NAMES.join(", ")} on PATH.`;

/** A walk through a hundred pages takes minutes on a busy machine. */
const BROWSER_TIMEOUT_MS = 240_000;

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);

/** Skipped aloud where there is no browser, unless REQUIRE_BROWSER=1: then it fails. */
export function browserTest(name: string, body: () => Promise<void>) {
  test(name, { timeout: BROWSER_TIMEOUT_MS }, ({ skip }) => {
    if (executablePath) return body();
    if (process.env.REQUIRE_BROWSER === "1") throw new Error(`REQUIRE_BROWSER=1, but none was found. ${ADVICE}`);
    // Not console.warn: some reporters drop the console output of a test that did not fail.
    process.stderr.write(`No browser found: skipping the browser test "${name}". ${ADVICE}\n`);
    return skip();
  });
}

/** A page in a headless browser that closes with the test. */
export async function openPage(options?: BrowserContextOptions): Promise<Page> {
  // Playwright and the headless shell turn the back/forward cache off, though people's browsers have it on.
  const withCache = { args: ["--enable-bfcache"], ignoreDefaultArgs: ["--disable-back-forward-cache"] };
  const browser = await chromium.launch({ executablePath, ...withCache });
  onTestFinished(() => browser.close());
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(20_000);
  return page;
}
