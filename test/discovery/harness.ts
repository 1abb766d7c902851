import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { Miniflare } from "miniflare";
import type { Outline } from "../../src/core/symbols/symbols.ts";
import { lineCounter } from "../../src/core/text/lines.ts";

/** Runs discovery in a workerd of its own. */
export async function startDiscovery() {
  const modules = await bundle();
  const miniflare = new Miniflare({
    host: "127.0.0.1",
    cf: false,
    telemetry: { enabled: false },
    enableDevRegistry: false,
    workers: [
      {
        config: {
          name: "discovery",
          compatibilityDate: "2026-12-01",
          compatibilityFlags: ["nodejs_compat"],
          manifest: { mainModule: "worker.mjs", modules },
        },
      },
    ],
  });
  const url = await miniflare.ready;
  const call = async (path: string, body: object) => {
    const response = await fetch(new URL(path, url), { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  const outline = (filename: string, text: string, options = {}): Promise<Outline> =>
    call("/", { filename, text, ...options });
  return {
    outline,
    async parsed(filename: string, text: string) {
      const result = await outline(filename, text);
      if (!result.ok) throw new Error(result.detail);
      return result;
    },
    /** The verdict on an edit, with its line: `broken 3`. */
    async judge(filename: string, before: string, text: string, options = {}) {
      const { verdict, code } = await call("/judge", { filename, before, text, ...options });
      if (!verdict) return code;
      return "at" in verdict ? `${verdict.kind} ${lineCounter(text)(verdict.at)}` : verdict.kind;
    },
    heap: (): Promise<{ size: number; highWater: number }> => call("/heap", {}),
    stop: () => miniflare.dispose(),
  };
}

async function bundle() {
  const modules = {};
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "worker.ts")],
    bundle: true,
    write: false,
    format: "esm",
    conditions: ["workerd"],
    external: ["node:*", "fs/promises", "module"],
    plugins: [
      {
        name: "wasm",
        setup: (plugin) =>
          plugin.onResolve({ filter: /\.wasm$/ }, ({ path }) => {
            const contents = readFileSync(createRequire(import.meta.url).resolve(path));
            modules[basename(path)] = { type: "wasm", contents };
            return { path: `./${basename(path)}`, external: true };
          }),
      },
    ],
  });
  return { "worker.mjs": { type: "esm", contents: outputFiles[0].text }, ...modules };
}

/** Strips the scope marks from a sample, and returns the symbols that they describe. */
export function expectedSymbols(marked: string) {
  const symbols = [];
  const open = [];
  let text = "";
  for (const [piece, name, kind, parent] of marked.matchAll(/«(.*?)\|(.*?)\|(.*?)\||»|[^«»]+/g)) {
    if (name) {
      symbols.push({ name, kind, parent: parent || null, start: text.length });
      open.push(symbols.at(-1));
    } else if (piece === "»") {
      const symbol = open.pop();
      symbol.scope = text.slice(symbol.start);
    } else text += piece;
  }
  return { text, symbols };
}
