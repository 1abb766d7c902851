import { type Bracket, bracketsIn, unmatchedBrackets } from "../parsing/brackets.ts";

// Go templates (Helm), Jinja and ERB. `${{ }}` belongs to a workflow, and is plain YAML.
const OPENERS = /(?<!\$)\{\{(?!\{)|\{%|\{#|<%/g;
const STRING = /"(?:\\.|[^"\\\n])*"|`[^`]*`|'[^'\n]*'/g;
const TAGS: Record<string, RegExp> = {
  "{{": new RegExp(
    String.raw`\{\{-?\s*/\*[\s\S]*?\*/\s*-?\}\}|\{\{(?:${STRING.source}|(?!\{\{|\}\})[^"\`'])*\}\}`,
    "y",
  ),
  "{%": /\{%(?:(?!\{%)[\s\S])*?%\}/y,
  "{#": /\{#(?:(?!\{#)[\s\S])*?#\}/y,
  "<%": /<%(?:(?!<%)[\s\S])*?%>/y,
};
const MAX_TAG_UNITS = 20_000;
const MAX_UNCLOSED_TAGS = 100;
const BLOCK_START = /^\{\{-?\s*(?:if|range|with|define|block)(?:\s+[^\s}|]|\((?!\d)|\.[A-Z]|\$)/;
const BLOCK_END = /^\{\{-?\s*end\s*-?\}\}/;
const PRINTS_NO_SCALAR = /^\{\{-?\s*(?:else\b|\/\*|\$\w*\s*:?=)|\bnindent\b|^\{[%#]|^<%(?!=)/;

interface Template {
  /** The text as YAML, with the same offsets: a tag is a word where it prints a scalar, and else blank. */
  yaml: string;
  tagStarts: Set<number>;
  /** Tags, blocks and parentheses that are left open, or closed once too often. */
  unbalanced: number[];
}

export function readTemplate(text: string): Template {
  const tagStarts = new Set<number>();
  const unclosed: number[] = [];
  const blocks: Bracket[] = [];
  let yaml = "";
  for (const { 0: opener, index: at } of text.matchAll(OPENERS)) {
    if (at < yaml.length) continue;
    tagStarts.add(at);
    const tag = tagAt(text, at, opener);
    if (tag === undefined) {
      if (opener === "{{" && unclosed.push(at) > MAX_UNCLOSED_TAGS) break;
      continue;
    }
    const [opens, closes] = [BLOCK_START.test(tag), BLOCK_END.test(tag)];
    if (opens || closes) blocks.push({ char: opens ? "{" : "}", at });
    const code = opener === "{{" && !/^\{\{-?\s*\/\*/.test(tag) ? tag.slice(2, -2).replace(STRING, "") : "";
    for (const { char } of bracketsIn(code, 0)) blocks.push({ char, at });

    const between = text.slice(yaml.length, at);
    const end = at + tag.length;
    const standsAlone =
      /(?:^|\n)[ \t]*$/.test(between.slice(-200)) && /^[ \t]*(?:\n|$|\{\{)/.test(text.slice(end, end + 200));
    yaml += between + (opens || closes || standsAlone || PRINTS_NO_SCALAR.test(tag) ? " " : "x").repeat(tag.length);
  }
  return { yaml: yaml + text.slice(yaml.length), tagStarts, unbalanced: [...unclosed, ...unmatchedBrackets(blocks)] };
}

function tagAt(text: string, at: number, opener: string): string | undefined {
  const pattern = TAGS[opener];
  if (pattern) pattern.lastIndex = 0;
  return pattern?.exec(text.slice(at, at + MAX_TAG_UNITS))?.[0];
}
