import { expect } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import type { Service } from "../../support/service.ts";
import type { Editor, Files } from "../project/support.ts";

/** Checks a view by `search`, `read` and /v1. Every line of its files must match `.`. */
export async function expectView(service: Service, editor: Editor, key: string, view: Json, files: Files) {
  const label = JSON.stringify(view);
  const paths = Object.keys(files).sort();
  const url = `${service.url}/v1/projects/default/files?${new URLSearchParams(view)}`;
  const [found, listed, read] = await Promise.all([
    editor.pages("search", { ...view, regex: "." }),
    fetch(url, { headers: { authorization: `Bearer ${key}` } }).then((response) => response.text()),
    paths.length > 0 ? editor.call("read", { ...view, files: paths.map((path) => ({ path })) }) : { files: [] },
  ]);
  const searched: Files = {};
  for (const { path, matches } of found.flatMap((page) => page.files)) {
    searched[path] = (searched[path] ?? "") + matches.map(({ text }) => `${text}\n`).join("");
  }
  expect(searched, `search of ${label}`).toEqual(files);
  expect(Object.fromEntries(read.files.map(({ path, text }) => [path, text])), `read of ${label}`).toEqual(files);
  const records = listed.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  expect(
    records.map(({ path, rev, bytes }) => ({ path, rev, bytes })),
    `/v1 of ${label}`,
  ).toEqual(read.files.map(({ path, rev, text }) => ({ path, rev, bytes: Buffer.byteLength(text) })));
}

/** An editor's calls, all on one branch. */
export function onBranch(editor: Editor, branch: string | undefined) {
  const read = async (path: string, rest: object = {}) =>
    (await editor.call("read", { branch, files: [{ path, ...rest }] })).files[0];
  const land = (files: object[], rest: object = {}) => editor.land(files, { branch, ...rest });
  const entry = async (path: string, rest: object) => ({ path, rev: (await read(path)).rev, ...rest });
  return {
    read,
    land,
    text: async (path: string) => (await read(path)).text,
    commit: (files: object[], rest: object = {}) => editor.commit(files, { branch, ...rest }),
    change: async (path: string, rest: object) => land([await entry(path, rest)]),
    edit: async (path: string, ...edits: object[]) => land([await entry(path, { edits })]),
    call: (tool: string, rest: object = {}) => editor.call(tool, { branch, ...rest }),
    act: (action: string, rest: object = {}) => editor.call("branch", { action, branch, ...rest }),
  };
}
