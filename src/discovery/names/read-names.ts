import type { Tree } from "web-tree-sitter";
import { LIMITS } from "../../core/limits.ts";
import { type FileNames, isOwnMember, type Name } from "../../core/names/name.ts";
import { BOM } from "../../core/text/canonical.ts";
import { type Range, utf8Length } from "../../core/text/offsets.ts";
import { OverBudget } from "../parsing/budget.ts";
import type { Input } from "../parsing/kept-trees.ts";
import { withTree } from "../parsing/tree-sitter.ts";
import { namesIn } from "./classify.ts";
import type { Dialect } from "./dialect.ts";
import { DIALECTS } from "./dialects.ts";

/** An LF text, with its language as `languageOf` gives it. */
export interface Code extends Input {
  language: string | undefined;
}

export type Read<Value> = ({ ok: true } & Value) | { ok: false; code: "no_parser" | "too_large" };

/** A qualifier's import is looked for among its first copies only. */
const QUALIFIER_COPIES = 4;
/** Past this many names, one pass over the text's words is quicker than a search for each. */
const SEPARATE_SEARCHES = 16;
const WORDS = /\w+/g;

export function hasNames(language: string | undefined): boolean {
  return language !== undefined && language in DIALECTS;
}

/** Every identifier of that name, and none in a comment or string. */
export async function findName(code: Code, name: string): Promise<Read<{ names: Name[] }>> {
  const found = await readCopies(code, [name]);
  return found.ok ? { ok: true, names: found.names.filter(({ quoted }) => !quoted) } : found;
}

/** The names that touch `ranges`, which are in ascending order. */
export function readRanges(code: Code, ranges: readonly Range[]): Promise<Read<FileNames>> {
  return withCode(code, (tree, text, dialect, shift) => {
    const moved = ranges.map((range) => shifted(range, -shift));
    return fileNames(namesIn(tree, text, dialect, moved), dialect.isOpen(text), shift);
  });
}

/** Every copy of the `wanted` names. A member of something imported gets that import's `source`. */
export function readCopies(code: Code, wanted: readonly string[]): Promise<Read<FileNames>> {
  return withCode(code, (tree, text, dialect, shift) => {
    const copiesOf = (spellings: Set<string>, limit?: number): Name[] =>
      namesIn(tree, text, dialect, placesOf(text, spellings, limit)).filter((name) => spellings.has(name.text));
    const names = copiesOf(new Set(wanted));
    const roots = new Set(names.flatMap((name) => rootOf(name) ?? []));
    const imports = copiesOf(roots, QUALIFIER_COPIES).filter(({ kind, scope }) => kind === "import" && scope);
    const sources = new Map(imports.map((name) => [name.text, name.source]));
    for (const name of names) name.source ??= sources.get(rootOf(name) ?? "");
    return fileNames(names, dialect.isOpen(text), shift);
  });
}

/** Runs `read` on the tree of a text without its BOM, which is `shift` long. */
export async function withCode<Value>(
  { text: whole, owner, language }: Code,
  read: (tree: Tree, text: string, dialect: Dialect, shift: number) => Value,
): Promise<Read<Value>> {
  const known = DIALECTS[language ?? ""];
  if (!known) return { ok: false, code: "no_parser" };
  if (utf8Length(whole) > LIMITS.parsedBytesPerFile) return { ok: false, code: "too_large" };
  const shift = whole.startsWith(BOM) ? BOM.length : 0;
  const text = whole.slice(shift);
  try {
    const value = await withTree(known.grammar.wasm, { text, owner }, (tree) => read(tree, text, known.dialect, shift));
    return { ok: true, ...value };
  } catch (error) {
    if (error instanceof OverBudget) return { ok: false, code: "too_large" };
    throw error;
  }
}

function rootOf(name: Name): string | undefined {
  return isOwnMember(name) ? undefined : name.qualifier?.split(/\.|::/, 1)[0];
}

/** Where the spellings stand, as far as can be told without parsing. */
function placesOf(text: string, spellings: Set<string>, limit: number = Number.POSITIVE_INFINITY): Range[] {
  const starts: number[] = [];
  const inOnePass = spellings.size > SEPARATE_SEARCHES;
  const counts = new Map<string, number>();
  for (const { 0: word, index } of inOnePass ? text.matchAll(WORDS) : []) {
    if (!spellings.has(word)) continue;
    const count = counts.get(word) ?? 0;
    if (count < limit) starts.push(index);
    counts.set(word, count + 1);
  }
  for (const spelling of spellings) {
    if (spelling === "" || (inOnePass && /^\w+$/.test(spelling))) continue;
    let count = 0;
    for (
      let at = text.indexOf(spelling);
      at !== -1 && count < limit;
      at = text.indexOf(spelling, at + spelling.length)
    ) {
      if (/\w/.test(text.charAt(at - 1) + text.charAt(at + spelling.length))) continue;
      starts.push(at);
      count++;
    }
  }
  return starts.sort((a, b) => a - b).map((start) => ({ start, end: start + 1 }));
}

function fileNames(names: Name[], open: boolean, shift: number): FileNames {
  for (const name of shift > 0 ? names : []) {
    name.start += shift;
    name.scope &&= shifted(name.scope, shift);
  }
  return { names, open };
}

export function shifted({ start, end }: Range, shift: number): Range {
  return { start: start + shift, end: end + shift };
}
