// What `git add` would make of an agent's line endings. Without it, every checkout of such a file is dirty.

import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { foldersAbove } from "../../core/tree/paths.ts";
import { git, PLAIN_GIT } from "../git/run.ts";
import { attributesOf } from "../git/work-tree.ts";
import type { Importer } from "./importer.ts";
import type { TreeEntry } from "./objects.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: git counts ESC as printable
const PRINTABLE = /[\b\t\f\x1b -~\x80-\xff]+/g;
const PRINTABLE_PER_CONTROL = 128;
const CTRL_Z = 0x1a;

export interface WithCrlf {
  path: string;
  /** What the parent commit had for this file. */
  old: TreeEntry | undefined;
}

/** Turns CRLF into LF in those files of the commit being written that its `.gitattributes` call text. */
export async function followAttributes(importer: Importer, files: WithCrlf[]): Promise<void> {
  const paths = files.map(({ path }) => path);
  const rules = new Map<string, Buffer>();
  for (const folder of new Set(paths.flatMap((path) => ["", ...foldersAbove(path).map((each) => `${each}/`)]))) {
    const path = `${folder}.gitattributes`;
    const { content } = await importer.file(await importer.entryAt(path));
    if (content) rules.set(path, content);
  }
  if (rules.size === 0) return;

  const attributes = attributesUnder(rules, paths);
  for (const { path, old } of files) {
    const { text, crlf, eol } = attributes.get(path) ?? {};
    const setting = text === "unspecified" ? crlf : text;
    const isText = setting === "set" || setting === "input" || eol === "lf" || eol === "crlf";
    if (setting === "unset" || !(isText || setting === "auto")) continue;
    const entry = (await importer.entryAt(path)) as TreeEntry;
    const { content = Buffer.alloc(0) } = await importer.file(entry);
    if (setting === "auto" && (looksBinary(content) || (await isTextWithCrlf(importer, old)))) continue;
    await importer.write(path, entry.mode, Buffer.from(content.toString().replaceAll("\r\n", "\n")));
  }
}

/** Under `text=auto`, git leaves alone a file that was committed so. */
async function isTextWithCrlf(importer: Importer, entry: TreeEntry | undefined): Promise<boolean> {
  const { content = Buffer.alloc(0) } = await importer.file(entry);
  return content.includes("\r\n") && !looksBinary(content);
}

/** Git's guess for `text=auto`: a NUL, a lone CR, or too many control characters. A final Ctrl-Z is none. */
function looksBinary(content: Buffer): boolean {
  const bytes = content.toString("latin1").replace(/\r?\n/g, "");
  if (bytes.includes("\0") || bytes.includes("\r")) return true;
  const controls = bytes.replace(PRINTABLE, "").length;
  const printable = bytes.length - controls;
  return controls - Number(content.at(-1) === CTRL_Z) > Math.floor(printable / PRINTABLE_PER_CONTROL);
}

/** In a repository of its own, since no setting of one clone or user may reach a commit's id. */
function attributesUnder(rules: Map<string, Buffer>, paths: string[]): Map<string, Record<string, string>> {
  using scratch = mkdtempDisposableSync(join(tmpdir(), "patchdiff-attributes-"));
  const env = { PATH: process.env.PATH, ...PLAIN_GIT };
  git(scratch.path, ["init", "--template="], { env });
  for (const [path, content] of rules) {
    mkdirSync(dirname(join(scratch.path, path)), { recursive: true });
    writeFileSync(join(scratch.path, path), content);
  }
  const settings = ["-c", "core.ignoreCase=false", "-c", `core.attributesFile=${devNull}`];
  return attributesOf(paths, ["text", "crlf", "eol"], (args, input) =>
    git(scratch.path, [...settings, ...args], { input, env }),
  );
}
