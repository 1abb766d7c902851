import { type Node, type ParseCallback, Parser, type Tree } from "web-tree-sitter";
import { offsetOfLine } from "../../core/text/lines.ts";
import { exceeds } from "./budget.ts";
import { chunkAt } from "./tree-sitter.ts";

const MAX_LOG_LINES = 100_000;

/** The offset of the first syntax error, or null. */
export function firstErrorAt(tree: Tree, text: string): number | null {
  if (!tree.rootNode.hasError) return null;
  const node = firstErrorNode(tree);
  if (node.isMissing) return node.startIndex;
  const stuck = whereParserSticks(tree, text);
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
function whereParserSticks(tree: Tree, text: string): { row: number; column: number } | undefined {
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
  return stuck ? { row: Number(row), column: Number(bytes) / 2 } : undefined;
}
