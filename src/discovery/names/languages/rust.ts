import type { Node } from "web-tree-sitter";
import { words } from "../../../core/names/name.ts";
import type { Range } from "../../../core/text/offsets.ts";
import {
  DEFINES,
  type Dialect,
  fieldText,
  IMPORT_PATH,
  IMPORTS,
  INNER_VARIABLE,
  LABEL,
  MEMBER_USE,
  PARAMETER,
  type Reading,
  type Rule,
  type Site,
  scopes,
  table,
  textOf,
  VARIABLE,
} from "./dialect.ts";

const FORMATS =
  /\b(?:e?print(?:ln)?|format(?:_args)?|write(?:ln)?|panic|unreachable|todo|bail|anyhow|trace|debug|info|warn|error)!\s*\((?:\s*[\w.&]+,)?\s*r?#*"$/;

/** Items under different `cfg` conditions may share a name. */
function isConditional({ node }: Site): boolean {
  for (
    let above = node.previousSibling;
    above && /^attribute_item$|comment$/.test(above.type);
    above = above.previousSibling
  ) {
    if (above.type === "attribute_item" && /^#\[\s*cfg/.test(above.text)) return true;
  }
  return false;
}

function item(namespace: string): Rule {
  return (holder, name) => ({
    ...DEFINES,
    slot: isConditional(holder) || textOf(name) === "_" ? undefined : namespace,
    // The trait declares it.
    loose: fieldText(holder.parent?.parent, "trait") !== "",
  });
}

/** A pattern tells a variant or a constant from a new variable only by convention. */
function bound(reading: Reading): Rule {
  return (_holder, name) => (/^\p{Lu}/u.test(textOf(name)) ? undefined : reading);
}

/** The path of the lists around a name, then its own. */
function usePath(statement: Site, name: Site): string[] {
  const parts: string[] = [];
  for (let at = name.parent; at && at !== statement && parts.length < 16; at = at.parent) {
    if (at.type === "scoped_use_list" || at === name.parent) parts.unshift(fieldText(at, "path"));
  }
  return parts.filter((part) => part !== "");
}

function used(statement: Site, name: Site): Reading {
  const path = name.parent?.type === "scoped_identifier" && name.field === "name" ? name.parent : name;
  const source = usePath(statement, name).join("::") || textOf(name);
  const slot = isConditional(statement) || textOf(name) === "_" ? undefined : `use ${source}`;
  if (name.field === "alias") return { ...IMPORTS, slot, source };
  const place = path.parent?.type;
  if (place === "use_as_clause") return { kind: "import", source, imported: true };
  if (place === "use_list" || path.field === "argument") return { ...IMPORTS, slot, source, imported: true };
  // `use a::b::{self, c}` binds `b`.
  const bindsSelf = place === "scoped_use_list" && /[{,]\s*self\s*[,}]/.test(fieldText(path.parent, "list"));
  return bindsSelf ? { ...IMPORTS, source } : IMPORT_PATH;
}

/** A macro's arguments are not parsed, so the tokens beside a name must say what it does. */
function macroArgument({ parent }: Site, { text, start, end }: Site): Reading | undefined {
  if (parent?.type === "attribute" && !text.startsWith("derive", parent.start)) return LABEL;
  const before = text.slice(Math.max(0, start - 12), start);
  if (/\b(?:let|mut|for)\s+$|\|&?$/.test(before) && text[end] !== ".") return VARIABLE;
  if (/\b(?:fn|struct|enum|const|static|type|ref)\s+$/.test(before)) return { ...DEFINES, loose: true };
  if (/^\s*(?::(?!:)|=(?![=>])|\|)/.test(text.slice(end, end + 4))) return LABEL;
  if (before.endsWith("::")) return LABEL;
  return /(?<!\.)\.\s*$/.test(before) ? MEMBER_USE : undefined;
}

/** `{name}` in the first string of a macro that formats. */
function formatArguments(content: Node, text: string): Range[] {
  const { startIndex, endIndex } = content;
  const string = text.slice(startIndex, endIndex);
  if (!string.includes("{") || !FORMATS.test(text.slice(Math.max(0, startIndex - 80), startIndex))) return [];
  return [...string.matchAll(/\{\{|\{([\p{ID_Start}_]\p{ID_Continue}*)[}:]/gu)].flatMap(({ 1: name, index }) =>
    name ? [{ start: startIndex + index + 1, end: startIndex + index + 1 + name.length }] : [],
  );
}

export const rustNames: Dialect = {
  identifiers: words("identifier type_identifier field_identifier shorthand_field_identifier"),
  scopes: scopes({
    module: "mod_item",
    type: "impl_item trait_item struct_item union_item enum_item",
    function: "function_item function_signature_item closure_expression function_type",
    block: "block match_arm if_expression while_expression for_expression type_item",
    list: "field_declaration_list field_initializer_list",
  }),
  patterns: words(`tuple_pattern tuple_struct_pattern struct_pattern slice_pattern or_pattern ref_pattern mut_pattern
    reference_pattern captured_pattern match_pattern field_pattern.name field_pattern.pattern`),
  rules: table<Rule>({
    "function_item.name function_signature_item.name const_item.name static_item.name": item("value"),
    "struct_item.name union_item.name enum_item.name trait_item.name type_item.name associated_type.name mod_item.name":
      item("type"),
    "field_declaration.name enum_variant.name": item("value"),
    "macro_definition.name": DEFINES,
    "parameter.pattern closure_parameters": bound(PARAMETER),
    "type_parameter.name const_parameter.name": PARAMETER,
    "let_declaration.pattern let_condition.pattern": bound(VARIABLE),
    "match_arm.pattern for_expression.pattern": bound(INNER_VARIABLE),
    "field_expression.field scoped_identifier.name scoped_type_identifier.name": MEMBER_USE,
    "field_initializer.field": (holder) =>
      isConditional(holder) || holder.text[holder.start] === "#" ? MEMBER_USE : { ...MEMBER_USE, slot: "" },
    token_tree: macroArgument,
    "extern_crate_declaration.name extern_crate_declaration.alias": (holder) => ({
      ...IMPORTS,
      source: fieldText(holder, "name"),
    }),
    "attribute lifetime label type_binding.name token_tree_pattern token_repetition token_repetition_pattern": LABEL,
  }),
  imports: { use_declaration: used },
  prose: words("line_comment block_comment string_literal raw_string_literal char_literal"),
  interpolations: new Set(),
  embedded: { string_content: formatArguments },
  importsEach: () => true,
  wildcard: /::\s*\*|[{,]\s*\*\s*[,}]|#\[macro_use\]/,
};
