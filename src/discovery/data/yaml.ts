import { Composer, CST, isMap, isScalar, isSeq, Lexer, type Pair, type ParsedNode, Parser } from "yaml";
import { flawAt, isSound } from "../../core/symbols/syntax.ts";
import { type Bracket, unmatchedBrackets } from "../parsing/brackets.ts";
import { checkBudget } from "../parsing/budget.ts";
import { Findings } from "../parsing/findings.ts";
import type { Input } from "../parsing/kept-trees.ts";
import { addConfigSymbols, type ConfigPair, type ConfigValue, escapeKey } from "./config.ts";
import { readTemplate } from "./yaml-template.ts";

type ErrorSource = number | [number, ...number[]] | { offset: number };

const FLOW_TOKEN = /^flow-(?:map|seq)-/;

/** One reading of a text. */
interface Reading {
  findings: Findings;
  flowBrackets: Bracket[];
  /** True for a template, whose branches may repeat a key. */
  allowsRepeats: boolean;
}

/** A template's YAML is known only once it is filled in, so nothing but its brackets and blocks is held against it. */
export function scanYaml({ text }: Input): Findings {
  const { findings, flowBrackets } = read(text, false);
  if (isSound(findings.syntax)) return findings;
  const { yaml, tagStarts, unbalanced } = readTemplate(text);
  if (tagStarts.size === 0) return findings;

  // Tags that stand only inside strings, as in a playbook, do not make a template.
  const isTemplate = flowBrackets.some(({ at }) => tagStarts.has(at)) || /^[ \t]*<%/m.test(text);
  const filled = read(yaml, isTemplate);
  const flaws = filled.findings.syntax.flaws.map((flaw) => ({ ...flaw, certain: !isTemplate }));
  findings.syntax = isTemplate
    ? { flaws: [...unbalanced.map((at) => flawAt(at)), ...flaws], unmatched: unmatchedBrackets(filled.flowBrackets) }
    : { flaws, unmatched: [] };
  return findings;
}

function read(text: string, allowsRepeats: boolean): Reading {
  const findings = new Findings(text);
  const reading: Reading = { findings, flowBrackets: [], allowsRepeats };
  // The library's check for repeated keys is quadratic, so `pairsOf` makes it.
  const composer = new Composer({ uniqueKeys: false, schema: "failsafe", keepSourceTokens: true });
  // Its own handler, which is private, keeps an Error with a stack for every fault, and a text can hold 400,000.
  const onError = (source: ErrorSource, _code: string, _message: string, isWarning?: boolean): void => {
    if (!isWarning) findings.addError(offsetOf(source));
  };
  Object.assign(composer, { onError });
  for (const document of composer.compose(tokens(reading), true, text.length)) {
    for (const error of document.errors) findings.addError(error.pos[0]);
    if (document.contents) addConfigSymbols(findings, configValue(document.contents, reading), null, null);
  }
  return reading;
}

function offsetOf(source: ErrorSource): number {
  if (typeof source === "number") return source;
  return Array.isArray(source) ? source[0] : source.offset;
}

/** Feeds the parser one lexeme at a time, to hold it to the budgets and to see comments and aliases. */
function* tokens({ findings, flowBrackets }: Reading): Generator<CST.Token> {
  const parser = new Parser();
  const anchors = new Set<string>();
  let count = 0;
  let errors = 0;
  let previous = "";
  for (const lexeme of new Lexer().lex(findings.text)) {
    const type = previous === CST.SCALAR ? "scalar" : CST.tokenType(lexeme);
    previous = lexeme;
    if (type === "comment") findings.addComment(parser.offset, parser.offset + lexeme.length);
    if (FLOW_TOKEN.test(type ?? "")) flowBrackets.push({ char: lexeme, at: parser.offset });
    if (type === "anchor") anchors.add(lexeme.slice(1));
    if (type === "alias" && !anchors.has(lexeme.slice(1))) findings.addError(parser.offset);
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") checkBudget("stray YAML tokens", ++errors);
      yield token;
    }
    checkBudget("YAML tokens", ++count);
    checkBudget("levels of nesting", parser.stack.length);
  }
  yield* parser.end();
}

function configValue(node: ParsedNode, reading: Reading): ConfigValue {
  const [start, end] = node.range;
  if (isMap(node)) {
    const pairs = pairsOf(node.items, reading);
    return {
      start: Math.min(start, pairs[0]?.start ?? start),
      end: node.flow ? end : (pairs.at(-1)?.end ?? end),
      pairs,
    };
  }
  if (isSeq(node)) {
    const dashes = dashesOf(node.srcToken);
    const values = node.items.map((item, index) => {
      const [value, dash] = [configValue(item, reading), dashes[index]];
      // In a broken list an item can lack its dash, and would get a later one.
      return dash !== undefined && dash < value.start ? { ...value, markerStart: dash } : value;
    });
    const items = [...values.entries()].filter(([, item]) => item.pairs || item.items);
    return { start, end: node.flow ? end : (values.at(-1)?.end ?? end), items };
  }
  return { start, end, scalar: isScalar(node) ? node.source : undefined };
}

function dashesOf(list: CST.Token | undefined): number[] {
  if (list?.type !== "block-seq") return [];
  return list.items.flatMap(({ start }) => start.find(({ type }) => type === "seq-item-ind")?.offset ?? []);
}

function pairsOf(items: Pair<ParsedNode, ParsedNode | null>[], reading: Reading): ConfigPair[] {
  const seen = new Set<string>();
  return items.map(({ key: keyNode, value: valueNode, srcToken }) => {
    const [keyStart, keyEnd] = keyNode.range;
    const spelling = reading.findings.text.slice(keyStart, keyEnd);
    if (seen.has(spelling) && spelling !== "<<" && !reading.allowsRepeats) reading.findings.addError(keyStart);
    seen.add(spelling);
    const start = srcToken?.start.find(({ type }) => /^(anchor|tag|explicit-key-ind)$/.test(type))?.offset ?? keyStart;
    const value = valueNode ? configValue(valueNode, reading) : undefined;
    return { key: escapeKey(isScalar(keyNode) ? keyNode.source : spelling), start, end: value?.end ?? keyEnd, value };
  });
}
