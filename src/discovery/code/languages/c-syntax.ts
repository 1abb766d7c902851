import type { Node } from "web-tree-sitter";
import { lineEnd, lineStart } from "../../../core/text/lines.ts";
import { type Bracket, unmatchedBrackets } from "../../parsing/brackets.ts";

// What can be said of C and C++ without knowing the macros.

const TOKENS = new RegExp(
  [
    /\/\/(?:\\\n|.)*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/,
    /R"(?<tag>[^\s()\\]{0,16})\([\s\S]*?(?:\)\k<tag>"|$(?![\s\S]))/,
    // A number comes before the quotes because it may hold one: 1'000.
    /\b\d[\w']*|"(?:\\[\s\S]|[^"\\\n])*"?|'(?:\\[\s\S]|[^'\\\n])*'?/,
    /^[ \t]*#[ \t]*(?<directive>\w*)(?<never>[ \t]+0\b)?/,
    /\\\n|[\n()[\]{}]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gm",
);

interface Conditional {
  branches: Bracket[][];
  /** `#if 0`, whose first branch need not be code. */
  never: boolean;
}

/**
 * Branches that open or close the same brackets are alternatives, and count once. Others all count.
 * Each macro is balanced by itself, unless several are not: then one opens what another closes.
 */
export function unmatchedInC(text: string): number[] {
  const file: Bracket[] = [];
  const macros: Bracket[][] = [];
  const conditionals: Conditional[] = [];
  const code = (): Bracket[] => conditionals.at(-1)?.branches.at(-1) ?? file;
  const close = (): void => {
    const conditional = conditionals.pop();
    if (conditional) for (const bracket of effectOf(conditional)) code().push(bracket);
  };
  let directive: string | undefined;
  for (const { 0: token, index: at, groups } of text.matchAll(TOKENS)) {
    if (token === "\n") directive = undefined;
    else if (groups?.directive !== undefined && directive === undefined) {
      directive = groups.directive;
      macros.push([]);
      if (directive.startsWith("if")) conditionals.push({ branches: [[]], never: groups.never !== undefined });
      else if (directive.startsWith("el")) conditionals.at(-1)?.branches.push([]);
      else if (directive === "endif") close();
    } else if (token.length === 1 && "()[]{}".includes(token)) {
      if (directive === undefined) code().push({ char: token, at });
      else if (/^(?:define|if|elif)$/.test(directive)) macros.at(-1)?.push({ char: token, at });
    }
  }
  while (conditionals.length > 0) close();
  const lopsided = macros.map(unmatchedBrackets).filter((unmatched) => unmatched.length > 0);
  return [...unmatchedBrackets(file), ...(lopsided.length === 1 ? lopsided.flat() : [])].sort((a, b) => a - b);
}

/** The brackets that a conditional leaves for the code around it to match. */
function effectOf({ branches, never }: Conditional): Bracket[] {
  const effects = branches.slice(never ? 1 : 0).map((brackets) => {
    const unmatched = new Set(unmatchedBrackets(brackets));
    return brackets.filter(({ at }) => unmatched.has(at));
  });
  const shapes = new Set(effects.map((brackets) => brackets.map(({ char }) => char).join("")));
  return shapes.size === 1 ? (effects[0] ?? []) : effects.flat();
}

const PLAIN_STATEMENT = /(?:^|[;{})])\s*(?:(?:return|break|continue|goto)\b|[^=(){};#"]*[^=!<>(){};#"]=[^=])[^;{}]*$/;
const NEAR_UNITS = 200;

/** Any name may be a macro, so only two slips are beyond doubt: a plain statement without its `;`, and `=` without a value. */
export function isCertainInC(node: Node, text: string): boolean {
  const at = node.startIndex;
  const line = text.slice(Math.max(lineStart(text, at), at - NEAR_UNITS), at);
  const rest = text.slice(at, at + NEAR_UNITS);
  if (text[lineEnd(text, at) - 1] === "\\") return false;
  if (/\w\s*=\s*$/.test(line) && /^\s*(?:=\s|;)/.test(rest)) return !line.includes("operator");
  if (/^=\s+(?:=\s|;)/.test(rest)) return !line.includes("operator");
  const lacksSemicolon = node.isMissing && node.type === ";";
  return lacksSemicolon && PLAIN_STATEMENT.test(line) && /^(?:[ \t]*\}|[ \t]*(?:\/\/.*)?\n\s*[a-z}])/.test(rest);
}
