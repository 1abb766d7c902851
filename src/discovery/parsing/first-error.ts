import type { Node, ParseCallback, Parser, Tree } from "web-tree-sitter";
import { offsetOfLine } from "../../core/text/lines.ts";

const MAX_LOG_LINES = 100_000;

/** The offset of the first syntax error, or null. */
export function firstErrorAt(parser: Parser, tree: Tree, input: ParseCallback, text: string): number | null {
  if (!tree.rootNode.hasError) return null;
  const node = firstErrorNode(tree);
  if (node.isMissing) return node.startIndex;
  const stuck = whereParserSticks(parser, tree, input);
  if (!stuck) return node.startIndex;
  const lastGood = offsetOfLine(text, stuck.row + 1) + stuck.column;
  return lastGood + Math.max(0, text.slice(lastGood).search(/\S/));
}

function firstErrorNode(tree: Tree): Node {
  const cursor = tree.walk();
  try {
    let node = cursor.currentNode;
    while (cursor.gotoFirstChild()) {
      while (!cursor.currentNode.hasError) if (!cursor.gotoNextSibling()) return node;
      node = cursor.currentNode;
    }
    return node;
  } finally {
    cursor.delete();
  }
}

/**
 * Recovery can wrap hundreds of good lines in one error node, and only the parser's log
 * tells where it first had to recover. The second parse reuses the sound parts of `tree`.
 */
function whereParserSticks(
  parser: Parser,
  tree: Tree,
  input: ParseCallback,
): { row: number; column: number } | undefined {
  let lines = 0;
  let position = "";
  let stuck = false;
  const finished = (): boolean => stuck || lines > MAX_LOG_LINES;
  parser.setLogger((line) => {
    if (finished()) return;
    lines++;
    if (line.startsWith("process version")) position = line;
    stuck = line.startsWith("resume version");
  });
  const untilFinished: ParseCallback = (index, point) => (finished() ? "" : input(index, point));
  parser.parse(untilFinished, tree, { progressCallback: finished })?.delete();
  const [, row, bytes] = /row:(\d+), col:(\d+)/.exec(position) ?? [];
  return stuck ? { row: Number(row), column: Number(bytes) / 2 } : undefined;
}
