import type { Tree } from "web-tree-sitter";
import { type Range, shiftRange } from "../../core/text/offsets.ts";
import type { Dialect } from "./languages/dialect.ts";
import { type Code, type Read, withCode } from "./read-names.ts";

interface Stretch extends Range {
  isProse: boolean;
}

/** A text's comments and strings, with their delimiters and without the code interpolated in them. In order, apart. */
export function findProse(code: Code): Promise<Read<{ ranges: Range[] }>> {
  return withCode(code, (tree, text, dialect, shift) => ({
    ranges: flattened(nestedStretches(tree, text, dialect)).map((range) => shiftRange(range, shift)),
  }));
}

/** Outer ones first. */
function nestedStretches(tree: Tree, text: string, { prose, interpolations, embedded = {} }: Dialect): Stretch[] {
  const nodes = tree.rootNode.descendantsOfType([...new Set([...prose, ...interpolations, ...Object.keys(embedded)])]);
  // A keyword can have the same type as a node, as TypeScript's `string` has.
  return nodes
    .filter((node) => node.isNamed)
    .flatMap((node) => [
      { start: node.startIndex, end: node.endIndex, isProse: !interpolations.has(node.type) },
      ...(embedded[node.type]?.(node, text) ?? []).map((range) => ({ ...range, isProse: false })),
    ]);
}

/** The innermost stretch decides. */
function flattened(stretches: Stretch[]): Range[] {
  const ranges: Range[] = [];
  const open: Stretch[] = [];
  let reached = 0;
  const advance = (end: number): void => {
    const last = ranges.at(-1);
    if (end <= reached) return;
    if (open.at(-1)?.isProse && last?.end === reached) last.end = end;
    else if (open.at(-1)?.isProse) ranges.push({ start: reached, end });
    reached = end;
  };
  const closeBefore = (offset: number): void => {
    for (let inner = open.at(-1); inner && inner.end <= offset; inner = open.at(-1)) {
      advance(inner.end);
      open.pop();
    }
  };
  for (const stretch of stretches) {
    closeBefore(stretch.start);
    advance(stretch.start);
    open.push(stretch);
  }
  closeBefore(Infinity);
  return ranges;
}
