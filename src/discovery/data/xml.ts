import { parser } from "@lezer/xml";
import { checkBudget } from "../parsing/budget.ts";
import { dottedPath, Findings } from "../parsing/findings.ts";
import type { Input } from "../parsing/kept-trees.ts";

const TAG_NAME = /^<([^\s/>]+)/;
const LABEL = /\s(?:\w+:)?(?:id|name|key)\s*=\s*["']([^"']+)/i;

/** Lists every element, as `bean[api]` if it has an `id`, `name` or `key`. Only tags that do not match are errors. */
export function scanXml({ text }: Input): Findings {
  const findings = new Findings(text);
  const isTemplate = /\{[{%]|<%/.test(text);
  const paths: string[] = [];
  const parse = parser.startParse(text);
  let tree = parse.advance();
  for (let steps = 1; !tree; tree = parse.advance()) checkBudget("XML steps", ++steps);
  tree.iterate({
    enter({ name: type, from, to, node }) {
      if (type === "Comment") findings.addComment(from, to);
      if (type === "MismatchedCloseTag" && !isTemplate) findings.addError(from);
      if (type !== "Element") return;
      const opening = text.slice(from, node.firstChild?.to);
      const label = LABEL.exec(opening)?.[1];
      const name = `${TAG_NAME.exec(opening)?.[1] ?? ""}${label ? `[${label}]` : ""}`;
      const parent = paths.at(-1) ?? null;
      findings.addSymbol({ name, kind: "element", parent, start: from, end: to, exactEnd: true });
      checkBudget("levels of nesting", paths.push(dottedPath(parent, name)));
    },
    leave({ name: type }) {
      if (type === "Element") paths.pop();
    },
  });
  return findings;
}
