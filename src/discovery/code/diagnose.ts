import type { Node, Tree } from "web-tree-sitter";
import { flawAt, isSound, SOUND, type Syntax } from "../../core/symbols/syntax.ts";
import { lineEnd, lineStart } from "../../core/text/lines.ts";
import type { Range } from "../../core/text/offsets.ts";
import type { Input } from "../parsing/kept-trees.ts";
import { treeFlaws, unmatchedTokens, withSecondOpinion } from "../parsing/tree-flaws.ts";
import { withTree } from "../parsing/tree-sitter.ts";
import type { Grammar } from "./grammar.ts";

/** Grammars lag their languages, so what one flags is put to every other reading before it stands. */
export async function diagnoseCode(grammar: Grammar, input: Input): Promise<Syntax> {
  const { text } = input;
  const read = (spelling: string): Promise<Syntax> =>
    withTree(grammar.wasm, { ...input, text: spelling }, (tree) => syntaxOf(grammar, tree, spelling, text));
  const syntax = await read(text);
  if (isSound(syntax)) return syntax;
  if (grammar.exactError) return withSecondOpinion(syntax, grammar.exactError(text));
  if (grammar.fallback && isSound(await diagnoseCode(grammar.fallback, input))) return SOUND;
  const respelled = (grammar.gaps ?? []).reduce((spelling, [gap, respell]) => spelling.replace(gap, respell), text);
  return respelled === text ? syntax : read(respelled);
}

/** True if the text parses, and the statements around `changed` pass the checks beyond the grammar. */
export function isSoundAround(grammar: Grammar, input: Input, changed: Range): Promise<boolean> {
  const { text } = input;
  return withTree(grammar.wasm, input, ({ rootNode: root }) => {
    if (root.hasError || grammar.unmatched?.(text).length) return false;
    return !grammar.check?.(statementsAround(root, text, changed), text).length;
  });
}

/** `tree` is that of `spelling`, which has the offsets of `text`. */
function syntaxOf(grammar: Grammar, tree: Tree, spelling: string, text: string): Syntax {
  const lastOffset = text.trimEnd().length;
  const checked = grammar.check?.([tree.rootNode], text) ?? [];
  return {
    flaws: [
      ...treeFlaws(tree, spelling, grammar.isCertain),
      ...checked.map((offset) => flawAt(Math.min(offset, lastOffset))),
    ],
    unmatched: grammar.unmatched?.(text) ?? unmatchedTokens(tree),
  };
}

/** The top-level statements from the line of code above `changed` to the one below it. */
function statementsAround(root: Node, text: string, changed: Range): Node[] {
  if (2 * (changed.end - changed.start) > text.length) return [root];
  const isCode = (offset: number): boolean =>
    /^\s*[^\s#]/.test(text.slice(lineStart(text, offset), lineEnd(text, offset)));
  let from = lineStart(text, changed.start);
  do from = lineStart(text, Math.max(0, from - 1));
  while (from > 0 && !isCode(from));
  let to = lineEnd(text, changed.end);
  do to = lineEnd(text, to + 1);
  while (to < text.length && !isCode(to));

  const statements: Node[] = [];
  for (let node = root.firstChildForIndex(from); node && node.startIndex < to; node = node.nextSibling) {
    statements.push(node);
  }
  return statements;
}
