import type { Tree } from "web-tree-sitter";
import {
  type FileNames,
  firstWord,
  isOwnMember,
  type Name,
  qualifierRoot,
  SEPARATE_SEARCHES,
  WORDS,
} from "../../core/names/name.ts";
import { type Range, shiftRange } from "../../core/text/offsets.ts";
import { LANGUAGES } from "../languages.ts";
import type { Input } from "../parsing/kept-trees.ts";
import { withTree } from "../parsing/tree-sitter.ts";
import { withinLimits } from "../parsing/within-limits.ts";
import { namesIn } from "./classify.ts";
import { DIALECTS } from "./dialects.ts";
import type { Dialect } from "./languages/dialect.ts";

/** An LF text, with its language as `languageOf` gives it. */
export interface Code extends Input {
  language: string | undefined;
}

export type Read<Value> = ({ ok: true } & Value) | { ok: false; code: "no_parser" | "too_large" };

/** A name's import is nearly always among its first copies. */
const FIRST_COPIES = 4;
const DECORATOR = /[\p{ID_Continue}$]+(?:(?:\.|::|\\)[\p{ID_Continue}$]+)*/u;
const LINE_COMMENTS = /(?:#|\/\/).*/g;

/** Files of one family can use each other's names. Undefined for a language without names. */
export function familyOf(language: string | undefined): string | undefined {
  return DIALECTS[language ?? ""]?.family;
}

export function extensionsOf(family: string): string[] {
  return LANGUAGES.flatMap(({ name, extensions }) => (familyOf(name) === family ? extensions : []));
}

/** The decorators or attributes of the symbol at `range`, by name. */
export function readDecorators(code: Code, range: Range): Promise<Read<{ decorators: string[] }>> {
  return withCode(code, (tree, text, _dialect, shift) => {
    const types = DIALECTS[code.language ?? ""]?.grammar.decorators ?? [];
    const { start, end } = shiftRange(range, -shift);
    const decorators: string[] = [];
    let reached = start;
    const around = tree.rootNode.descendantForIndex(start, end);
    for (const node of around && types.length > 0 ? around.descendantsOfType(types) : []) {
      if (node.startIndex < reached) continue;
      // Past the modifiers, a decorator is a parameter's or a member's.
      if (node.startIndex >= end || /[({:]/.test(text.slice(reached, node.startIndex).replace(LINE_COMMENTS, "")))
        break;
      const attributes = node.descendantsOfType("attribute").filter(() => node.type === "attribute_list");
      for (const each of attributes.length > 0 ? attributes : [node])
        decorators.push(DECORATOR.exec(each.text)?.[0] ?? "");
      reached = node.endIndex;
    }
    return { decorators };
  });
}

/** Every identifier of that name, and none in a comment or string. */
export async function findName(code: Code, name: string): Promise<Read<{ names: Name[] }>> {
  const found = await readCopies(code, [name]);
  return found.ok ? { ok: true, names: found.names.filter(({ quoted }) => !quoted) } : found;
}

/** The names that touch `ranges`, which are in ascending order. */
export function readRanges(code: Code, ranges: readonly Range[]): Promise<Read<FileNames>> {
  return withCode(code, (tree, text, dialect, shift) => {
    const moved = ranges.map((range) => shiftRange(range, -shift));
    return shiftedNames(namesIn(tree, text, dialect, moved), shift);
  });
}

/**
 * Every copy of the `wanted` names or, given `near`, the first few and those in there.
 * A member of something imported gets that import's `source`.
 */
export function readCopies(code: Code, wanted: readonly string[], near?: Range): Promise<Read<FileNames>> {
  return withCode(code, (tree, text, dialect, shift) => {
    const namesOf = (spellings: Set<string>, within: Range): FileNames => {
      const found = namesIn(tree, text, dialect, placesOf(text, spellings, within));
      return { ...found, names: found.names.filter((name) => spellings.has(name.text)) };
    };
    const found = namesOf(new Set(wanted), near ? shiftRange(near, -shift) : { start: 0, end: text.length });
    const roots = new Set(found.names.flatMap((name) => rootOf(name) ?? []));
    const qualifiers = roots.size > 0 ? namesOf(roots, { start: 0, end: 0 }).names : [];
    const imports = qualifiers.filter(({ kind, scope }) => kind === "import" && scope);
    const sources = new Map(imports.map((name) => [name.text, name.source]));
    for (const name of found.names) name.source ??= sources.get(rootOf(name) ?? "");
    return shiftedNames(found, shift);
  });
}

/** Runs `read` on the tree of a text without its BOM, which is `shift` long. */
export async function withCode<Value>(
  code: Code,
  read: (tree: Tree, text: string, dialect: Dialect, shift: number) => Value,
): Promise<Read<Value>> {
  const known = DIALECTS[code.language ?? ""];
  if (!known) return { ok: false, code: "no_parser" };
  const outcome = await withinLimits(code, (input, shift) =>
    withTree(known.grammar.wasm, input, (tree) => ({
      ok: true as const,
      ...read(tree, input.text, known.dialect, shift),
    })),
  );
  return outcome.ok ? outcome : { ok: false, code: "too_large" };
}

function rootOf(name: Name): string | undefined {
  return isOwnMember(name) ? undefined : qualifierRoot(name);
}

/** The spellings' first copies and those `within`, as far as text alone can tell. Any place in a token leads to it. */
function placesOf(text: string, spellings: Set<string>, within: Range): Range[] {
  const needles = new Set([...spellings].flatMap((spelling) => firstWord(spelling) ?? []));
  const copies = needles.size > SEPARATE_SEARCHES ? allWords(text) : copiesOf(text, needles);
  const counts = new Map<string, number>();
  const places: Range[] = [];
  for (const [word, start] of copies) {
    const count = counts.get(word) ?? 0;
    if (!needles.has(word) || (count >= FIRST_COPIES && (start < within.start || start >= within.end))) continue;
    counts.set(word, count + 1);
    places.push({ start, end: start + 1 });
  }
  return places.sort((a, b) => a.start - b.start);
}

function* copiesOf(text: string, words: Set<string>): Generator<[word: string, start: number]> {
  for (const word of words) {
    for (let at = text.indexOf(word); at !== -1; at = text.indexOf(word, at + word.length)) {
      if (!/\w/.test(text.charAt(at - 1) + text.charAt(at + word.length))) yield [word, at];
    }
  }
}

function* allWords(text: string): Generator<[word: string, start: number]> {
  for (const { 0: word, index } of text.matchAll(WORDS)) yield [word, index];
}

function shiftedNames(found: FileNames, shift: number): FileNames {
  for (const name of shift > 0 ? found.names : []) {
    name.start += shift;
    name.scope &&= shiftRange(name.scope, shift);
  }
  return found;
}
