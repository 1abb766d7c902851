import type { Node } from "web-tree-sitter";
import type { Findings } from "../../parsing/findings.ts";

/** One statement or block header, which may span lines, with its strings and comments masked. */
interface LogicalLine {
  start: number;
  indent: number;
  code: string;
}

const UNFINISHED = /(?:[-+/%&|^<>=@~]|(?<!import\s{0,80})\*|(?<![\p{ID_Continue}])(?:and|or|not|in|is|if|import))$/u;
const HEADER = /^(?:async +)?(?:def|class|if|elif|else|for|while|with|try|except|finally)(?![\p{ID_Continue}])/u;

/** The grammar forgives bad indentation, a missing body, a `try` with no handler and a statement cut short. */
export function checkPythonLayout(root: Node, findings: Findings): void {
  const indents = [0];
  let opener: LogicalLine | undefined;
  for (const line of logicalLines(masked(root, findings.text), findings)) {
    const deeper = line.indent > (indents.at(-1) ?? 0);
    if (deeper && opener) indents.push(line.indent);
    while (line.indent < (indents.at(-1) ?? 0)) indents.pop();
    const misplaced = line.indent !== indents.at(-1) || (opener && !deeper);
    const cutShort = UNFINISHED.test(line.code.slice(-100)) || (HEADER.test(line.code) && !line.code.includes(":"));
    if (misplaced || cutShort) findings.addError(line.start);
    opener = line.code.endsWith(":") ? line : undefined;
  }
  if (opener) findings.addError(opener.start);
  for (const attempt of root.descendantsOfType("try_statement")) {
    if (!attempt.children.some(({ type }) => /^(except|finally)/.test(type))) findings.addError(attempt.endIndex);
  }
}

/** The text with every string turned into quotes and every comment into spaces. */
function masked(root: Node, text: string): string {
  let code = "";
  for (const { type, startIndex, endIndex } of root.descendantsOfType(["string", "comment"])) {
    if (startIndex < code.length) continue;
    code += text.slice(code.length, startIndex) + (type === "string" ? '"' : " ").repeat(endIndex - startIndex);
  }
  return code + text.slice(code.length);
}

function* logicalLines(code: string, findings: Findings): Generator<LogicalLine> {
  const brackets: number[] = [];
  let from = 0;
  for (const { 0: token, index } of `${code}\n`.matchAll(/\\\n|[\n()[\]{}]/g)) {
    if ("([{".includes(token)) brackets.push(index);
    else if (")]}".includes(token)) brackets.pop();
    else if (token === "\n" && brackets.length === 0) {
      const line = code.slice(from, index);
      const margin = line.search(/[^\s\\]/);
      // A form feed restarts the count of columns.
      const indent = line.slice(line.lastIndexOf("\f", margin) + 1).search(/[^ \t]/);
      if (margin !== -1) yield { start: from + margin, indent, code: line.slice(margin).trimEnd() };
      from = index + 1;
    }
  }
  const unclosed = brackets.at(-1);
  if (unclosed !== undefined) findings.addError(unclosed);
}
