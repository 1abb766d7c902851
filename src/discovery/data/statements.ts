import { Findings, type FoundSymbol } from "../parsing/findings.ts";
import type { Input } from "../parsing/kept-trees.ts";

// Formats that are a flat list of statements, and have no grammar that runs in a Worker.

const SQL_TOKENS =
  /(?<comment>--.*|\/\*[\s\S]*?(?:\*\/|$))|'[^']*'?|"[^"]*"?|`[^`]*`?|(?<tag>\$\w*\$)[\s\S]*?(?:\k<tag>|$)|end\s+(?:if|loop|while|repeat|case)\b|\w+|;/gi;
const CREATE =
  /^create\s+(?:[\w=@`]+\s+){0,5}?(table|view|index|function|procedure|trigger|type|domain|sequence|schema|policy)\s+(?:concurrently\s+)?(?:if\s+not\s+exists\s+)?(?!on\b)((?:"[^"]+"|[\p{L}\w$.`[\]])+)/iu;
const HEAD_UNITS = 500;
const DOCKER_TOKENS =
  /^[ \t]*(?:(?<comment>#.*)|(?<from>from[ \t].*)|.*?<<-?["']?(?<tag>\w+)[\s\S]*?(?:^\k<tag>$|$(?![\s\S]))|(?:.*\\[ \t]*\n)+.*)/gim;

/** Lists what each `CREATE` makes, with its schema as parent. */
export function scanSql({ text }: Input): Findings {
  const findings = new Findings(text);
  let open: FoundSymbol | undefined;
  let [isFirstWord, depth] = [true, 0];
  for (const { 0: token, index, groups } of text.matchAll(SQL_TOKENS)) {
    if (groups?.comment) {
      findings.addComment(index, index + token.length);
      continue;
    }
    if (isFirstWord) {
      open = created(text, index);
      if (open) findings.addSymbol(open);
    }
    // A routine's body has semicolons of its own.
    if (open && /^(?:function|procedure|trigger)$/.test(open.kind)) {
      if (/^(?:begin|case)$/i.test(token)) depth++;
      else if (/^end(?:\s+case)?$/i.test(token)) depth = Math.max(0, depth - 1);
    }
    isFirstWord = token === ";" && depth === 0;
    if (isFirstWord && open) open.end = index + 1;
  }
  return findings;
}

function created(text: string, start: number): FoundSymbol | undefined {
  const [, kind, path] = CREATE.exec(text.slice(start, start + HEAD_UNITS)) ?? [];
  const parts = path?.replace(/["`[\]]/g, "").split(".") ?? [];
  const name = parts.pop();
  if (!kind || !name) return undefined;
  return { name, kind: kind.toLowerCase(), parent: parts.join(".") || null, start, end: text.length };
}

/** Lists the build stages, by their `AS` or else their image. */
export function scanDockerfile({ text }: Input): Findings {
  const findings = new Findings(text);
  let stage: FoundSymbol | undefined;
  for (const { 0: token, index, groups } of text.matchAll(DOCKER_TOKENS)) {
    if (groups?.comment) findings.addComment(index + token.indexOf("#"), index + token.length);
    if (!groups?.from) continue;
    if (stage) stage.end = index;
    const name = groups.from.trim().split(/\s+/).at(-1) ?? "";
    stage = { name, kind: "stage", parent: null, start: index, end: text.length };
    findings.addSymbol(stage);
  }
  return findings;
}
