import MarkdownIt, { type Token } from "markdown-it";
import { countNewlines } from "../../core/text/lines.ts";
import { checkBudget } from "../parsing/budget.ts";
import { Findings, type FoundSymbol } from "../parsing/findings.ts";
import type { Input } from "../parsing/kept-trees.ts";

const FRONT_MATTER = /^(---|\+\+\+)[ \t]*\n(?!\n)(?:[\s\S]*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|$)/;

// With `html` off, a `#` line inside an HTML comment would be a heading.
const markdown = new MarkdownIt({ html: true });
const StateBlock = markdown.block.State;
markdown.block.State = class extends StateBlock {
  constructor(...parameters: ConstructorParameters<typeof StateBlock>) {
    super(...parameters);
    // Every rule reads `blkIndent` for each line that it looks at, so reads measure work.
    // Quotes alternating with lazy lines are quadratic, and make too few tokens to be stopped by those.
    let indent = this.blkIndent;
    let reads = 0;
    Object.defineProperty(this, "blkIndent", {
      get: () => {
        checkBudget("Markdown steps", ++reads);
        return indent;
      },
      set: (value: number) => {
        indent = value;
      },
    });
  }

  override push(type: string, tag: string, nesting: -1 | 0 | 1): Token {
    checkBudget("Markdown tokens", this.tokens.length);
    return super.push(type, tag, nesting);
  }
};

export function scanMarkdown({ text }: Input): Findings {
  checkBudget("Markdown lines", countNewlines(text));
  const findings = new Findings(text);
  const lineStarts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  const lastEnd = text.endsWith("\n") ? text.length - 1 : text.length;
  const sections: { rank: number; symbol: FoundSymbol }[] = [];
  const tokens = blockTokens(text);
  for (const [at, { type, tag, level, map }] of tokens.entries()) {
    if (!map) continue;
    const start = lineStarts[map[0]] ?? 0;
    const add = (name: string, kind: string, end: number): FoundSymbol => {
      const symbol = { name, kind, parent: sections.at(-1)?.symbol.name ?? null, start, end, exactEnd: true };
      findings.addSymbol(symbol);
      return symbol;
    };
    const end = (lineStarts[map[1]] ?? lastEnd + 1) - 1;
    if (type === "fence") add(`fence:L${map[0] + 1}`, "code_block", end);
    else if (type === "tr_open") add(`row:${tokens[at + 2]?.content ?? ""}`, "table_row", end);
    else if (type === "heading_open" && level === 0) {
      const rank = Number(tag.slice(1));
      for (let open = sections.at(-1); open && open.rank >= rank; open = sections.at(-1)) {
        open.symbol.end = start - 1;
        sections.pop();
      }
      const title = tokens[at + 1]?.content.replaceAll("\n", " ") ?? "";
      sections.push({ rank, symbol: add(`${"#".repeat(rank)} ${title}`.trimEnd(), "section", lastEnd) });
    }
  }
  return findings;
}

/** Front matter is blanked first, or its last line would be read as a heading. */
function blockTokens(text: string): Token[] {
  const tokens: Token[] = [];
  const body = text.replace(FRONT_MATTER, (matter) => "\n".repeat(countNewlines(matter)));
  markdown.block.parse(body, markdown, {}, tokens);
  return tokens;
}
