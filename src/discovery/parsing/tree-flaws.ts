import { type Node, type ParseCallback, Parser, type Tree } from "web-tree-sitter";
import { type Flaw, flawAt, lastFlawOffset, SOUND, type Syntax } from "../../core/symbols/syntax.ts";
import { offsetOfLine } from "../../core/text/lines.ts";
import { bracketsIn, unmatchedBrackets } from "./brackets.ts";
import { exceeds } from "./budget.ts";
import { chunkAt } from "./tree-sitter.ts";

const MAX_LOG_LINES = 100_000;

/** What a parser that is exact for its language says: the offset of the first error, or that it finds or knows none. */
export type ExactError = number | "none" | "unknown";

/** The errors of a tree, in document order. */
export function treeFlaws(tree: Tree, text: string, isCertain?: (node: Node, text: string) => boolean): Flaw[] {
  const nodes = errorNodes(tree);
  const [first] = nodes;
  if (!first) return [];
  const firstAt = first.isMissing ? first.startIndex : (whereParserSticks(tree, text) ?? first.startIndex);
  const lastOffset = lastFlawOffset(text);
  return nodes.map((node) => ({
    start: Math.min(node.startIndex, lastOffset),
    end: Math.min(node.endIndex, lastOffset),
    at: Math.min(node === first ? firstAt : Math.max(node.startIndex, firstAt), lastOffset),
    certain: isCertain?.(node, text) ?? true,
  }));
}

/** An exact parser overrules the grammar up to its own first error, which is as far as it reads. */
export function withSecondOpinion(syntax: Syntax, error: ExactError): Syntax {
  if (error === "none") return SOUND;
  if (error === "unknown") return { ...syntax, flaws: syntax.flaws.map((flaw) => ({ ...flaw, certain: false })) };
  const later = syntax.flaws.filter(({ at, end }) => Math.max(at, end) >= error);
  return { ...syntax, flaws: [flawAt(error), ...later.map((flaw) => ({ ...flaw, at: Math.max(flaw.at, error) }))] };
}

/** The brackets among a broken tree's tokens that have no partner. */
export function unmatchedTokens({ rootNode: root, language }: Tree): number[] {
  if (!root.hasError) return [];
  const types = new Set(language.types.filter((type) => /[()[\]{}]/.test(type)));
  const tokens = root.descendantsOfType([...types]).filter((token) => !token.isMissing);
  return unmatchedBrackets(tokens.flatMap(({ type, startIndex }) => bracketsIn(type, startIndex)));
}

/** Error nodes and missing tokens, each before those inside it. */
function errorNodes(tree: Tree): Node[] {
  const found: Node[] = [];
  const pending = tree.rootNode.hasError ? [tree.rootNode] : [];
  for (let node = pending.pop(); node && !exceeds("syntax errors", found.length); node = pending.pop()) {
    const flawed = node.children.filter((child) => child.hasError);
    // A missing token that the grammar hides leaves only its parent to tell.
    if (node.isError || flawed.length === 0) found.push(node);
    for (const child of flawed.reverse()) pending.push(child);
  }
  return found;
}

/**
 * Recovery can wrap hundreds of good lines in one error node, and only the parser's log
 * tells where it first had to recover. The second parse reuses the sound parts of `tree`.
 */
function whereParserSticks(tree: Tree, text: string): number | undefined {
  let lines = 0;
  let reads = 0;
  let position = "";
  let stuck = false;
  const finished = (): boolean => stuck || lines > MAX_LOG_LINES || exceeds("reads of the text", reads);
  const parser = new Parser().setLanguage(tree.language);
  parser.setLogger((line) => {
    if (finished()) return;
    lines++;
    if (line.startsWith("process version")) position = line;
    stuck = line.startsWith("resume version");
  });
  const untilFinished: ParseCallback = (index) => {
    reads++;
    return finished() ? "" : chunkAt(text, index);
  };
  try {
    parser.parse(untilFinished, tree, { progressCallback: finished })?.delete();
  } finally {
    parser.delete();
  }
  const [, row, bytes] = /row:(\d+), col:(\d+)/.exec(position) ?? [];
  if (!stuck) return undefined;
  const lastGood = offsetOfLine(text, Number(row) + 1) + Number(bytes) / 2;
  return lastGood + Math.max(0, text.slice(lastGood).search(/\S/));
}
