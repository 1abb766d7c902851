import cssWasm from "tree-sitter-css/tree-sitter-css.wasm";
import htmlWasm from "tree-sitter-html/tree-sitter-html.wasm";
import type { Node } from "web-tree-sitter";
import { flawAt, SOUND, type Syntax } from "../../../core/symbols/syntax.ts";
import type { Input } from "../../parsing/kept-trees.ts";
import { withTree } from "../../parsing/tree-sitter.ts";
import type { Declaration, Grammar, Place } from "../grammar.ts";

const LANDMARKS = /^(?:head|body|header|nav|main|aside|footer|form|script|style|template)$/;
/** Elements that have no end tag, or may leave it out. */
const NEEDS_NO_END =
  /^(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr|html|head|body|p|li|d[dt]|r[pt]|opt(?:ion|group)|colgroup|caption|t(?:head|body|foot|r|d|h))$/;
const SCRIPT = /<!--[\s\S]*?(?:-->|$)|(<script\b(?:"[^"]*"|[^<>"])*>)([\s\S]*?)(?:<\/script>|$)/g;

/** A rule is named by all that stands before its block. */
function rule(node: Node, { text }: Place): Declaration | undefined {
  const block = node.lastNamedChild;
  if (block?.type !== "block" && block?.type !== "keyframe_block_list") return undefined;
  return { name: text.slice(node.startIndex, block.startIndex).trim().replace(/\s+/g, " "), kind: "rule" };
}

export const css: Grammar = {
  wasm: cssWasm,
  rules: { rule_set: rule, media_statement: rule, supports_statement: rule, keyframes_statement: rule, at_rule: rule },
};

function tagNameOf(element: Node): string {
  return element.firstChild?.firstNamedChild?.text.toLowerCase() ?? "";
}

function element(node: Node): Declaration | undefined {
  const attributes = node.firstChild?.namedChildren ?? [];
  const id = attributes.find((attribute) => attribute.firstChild?.text.toLowerCase() === "id");
  const value = id?.descendantsOfType("attribute_value")[0]?.text;
  if (value) return { name: `#${value}`, kind: "element" };
  const tag = tagNameOf(node);
  return LANDMARKS.test(tag) ? { name: tag, kind: "element" } : undefined;
}

export const html: Grammar = { wasm: htmlWasm, rules: { element, script_element: element, style_element: element } };

/** A partial may leave a tag open, or close another file's. One that does both has renamed half of a pair. */
export async function diagnoseHtml(input: Input): Promise<Syntax> {
  if (/\{[{%]|<[%?]/.test(input.text)) return SOUND;
  return withTree(htmlWasm, input, ({ rootNode: root }) => {
    const strays = root.descendantsOfType("erroneous_end_tag_name");
    if (strays.length === 0) return SOUND;
    const unclosed = root
      .descendantsOfType("element")
      .filter((each) => each.firstChild?.type === "start_tag" && each.lastChild?.type !== "end_tag")
      .filter((each) => !NEEDS_NO_END.test(tagNameOf(each)));
    return { flaws: unclosed.map(({ startIndex }) => flawAt(startIndex)), unmatched: [] };
  });
}

/** A Vue or Svelte component with all but its scripts blanked. */
export function scriptsOf(component: string): string {
  const blanked = (text: string): string => text.replace(/[^\n]/g, " ");
  let scripts = "";
  for (const { 1: tag, 2: script, index } of component.matchAll(SCRIPT)) {
    if (tag) scripts += blanked(component.slice(scripts.length, index + tag.length)) + script;
  }
  return scripts;
}
