import type { Node } from "web-tree-sitter";
import { lineStart } from "../../../core/text/lines.ts";

/** One statement or block header, which may span lines, with its strings and comments masked. */
interface LogicalLine {
  start: number;
  indent: number;
  code: string;
}

const UNFINISHED = /(?:[-+/%&|^<>=@~]|(?<!import\s{0,80})\*|(?<![\p{ID_Continue}])(?:and|or|not|in|is|if|import))$/u;
const HEADER = /^(?:async +)?(?:def|class|if|elif|else|for|while|with|try|except|finally)(?![\p{ID_Continue}])/u;

/** The grammar forgives bad indentation, a missing body, a `try` with no handler and a statement cut short. */
export function checkPythonLayout(statements: Node[], text: string): number[] {
  const errors: number[] = [];
  const [first] = statements;
  const from = lineStart(text, first?.startIndex ?? 0);
  const indents = [first && first.type !== "module" ? first.startIndex - from : 0];
  let opener: LogicalLine | undefined;
  for (const line of logicalLines(masked(statements, text, from), from, errors)) {
    const deeper = line.indent > (indents.at(-1) ?? 0);
    if (deeper && opener) indents.push(line.indent);
    while (line.indent < (indents.at(-1) ?? 0)) indents.pop();
    const misplaced = line.indent !== indents.at(-1) || (opener && !deeper);
    const cutShort = UNFINISHED.test(line.code.slice(-100)) || (HEADER.test(line.code) && !line.code.includes(":"));
    if (misplaced || cutShort) errors.push(line.start);
    opener = line.code.endsWith(":") ? line : undefined;
  }
  if (opener) errors.push(opener.start);
  for (const attempt of statements.flatMap((statement) => statement.descendantsOfType("try_statement"))) {
    if (!attempt.children.some(({ type }) => /^(except|finally)/.test(type))) errors.push(attempt.endIndex);
  }
  return errors;
}

/** The statements' lines, with every string turned into quotes and every comment into spaces. */
function masked(statements: Node[], text: string, from: number): string {
  let code = "";
  const literals = statements.flatMap((statement) => statement.descendantsOfType(["string", "comment"]));
  for (const { type, startIndex, endIndex } of literals) {
    const done = from + code.length;
    if (startIndex >= done)
      code += text.slice(done, startIndex) + (type === "string" ? '"' : " ").repeat(endIndex - startIndex);
  }
  return code + text.slice(from + code.length, statements.at(-1)?.endIndex ?? 0);
}

/** `code` starts at `offset` of the text. A bracket that is left open goes to `errors`. */
function* logicalLines(code: string, offset: number, errors: number[]): Generator<LogicalLine> {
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
      if (margin !== -1) yield { start: offset + from + margin, indent, code: line.slice(margin).trimEnd() };
      from = index + 1;
    }
  }
  const unclosed = brackets.at(-1);
  if (unclosed !== undefined) errors.push(offset + unclosed);
}
