import type { Node } from "web-tree-sitter";
import { words } from "../../../core/names/name.ts";
import type { Range } from "../../../core/text/offsets.ts";
import {
  DEFINES,
  DEFINES_ONCE,
  type Dialect,
  fieldText,
  INNER_VARIABLE,
  LABEL,
  MEMBER_USE,
  PARAMETER,
  type Reading,
  type Rule,
  type Site,
  scopes,
  table,
} from "./dialect.ts";

/** `Widget::draw` defines a member outside its class. */
function isQualified(name: Site): boolean {
  return name.parent?.type === "qualified_identifier";
}

/** Overloads differ somewhere in the declarator, and templates in what stands before it. */
function definition(holder: Site, name: Site): Reading {
  const slot = holder.parent?.type === "template_declaration" ? undefined : fieldText(holder, "declarator");
  return { ...DEFINES, slot, ...(isQualified(name) && { member: true }) };
}

/** Prototypes, `extern` and tentative definitions may all repeat. */
function declaration(holder: Site, name: Site): Reading {
  const initialized = name.parent?.type === "init_declarator" && holder.parent?.type !== "template_declaration";
  return initialized ? DEFINES_ONCE : DEFINES;
}

function tag(holder: Site): Reading | undefined {
  if (!holder.node.childForFieldName("body")) return undefined;
  return { ...DEFINES, slot: holder.parent?.type === "template_declaration" ? undefined : "tag" };
}

/** A macro's body, less its strings and comments. */
function macroBody({ startIndex, endIndex }: Node, text: string): Range[] {
  const ranges: Range[] = [];
  let start = startIndex;
  for (const { 0: prose, index } of text
    .slice(startIndex, endIndex)
    .matchAll(/"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|\/\/.*/g)) {
    ranges.push({ start, end: startIndex + index });
    start = startIndex + index + prose.length;
  }
  return [...ranges, { start, end: endIndex }];
}

export const cNames: Dialect = {
  identifiers: words("identifier type_identifier field_identifier namespace_identifier statement_identifier"),
  scopes: scopes({
    type: "field_declaration_list",
    function: "function_definition lambda_expression preproc_function_def",
    block: "compound_statement for_statement for_range_loop if_statement while_statement switch_statement catch_clause",
    list: `parameter_list template_parameter_list enumerator_list declaration_list preproc_if preproc_ifdef preproc_else
      preproc_elif preproc_elifdef`,
  }),
  patterns: words(`init_declarator.declarator pointer_declarator.declarator array_declarator.declarator
    function_declarator.declarator parenthesized_declarator reference_declarator attributed_declarator
    structured_binding_declarator variadic_declarator qualified_identifier.name`),
  rules: table<Rule>({
    "function_definition.declarator": definition,
    "declaration.declarator": declaration,
    "field_declaration.declarator": (_holder, name) =>
      name.parent?.type === "function_declarator" ? DEFINES : DEFINES_ONCE,
    "struct_specifier.name union_specifier.name class_specifier.name enum_specifier.name": tag,
    "type_definition.declarator alias_declaration.name concept_definition.name namespace_definition.name": DEFINES,
    "preproc_def.name preproc_function_def.name": { ...DEFINES, shared: true },
    "enumerator.name": DEFINES_ONCE,
    "parameter_declaration.declarator optional_parameter_declaration.declarator variadic_parameter_declaration.declarator":
      PARAMETER,
    "preproc_params for_range_loop.declarator type_parameter_declaration optional_type_parameter_declaration.name":
      INNER_VARIABLE,
    "field_expression.field field_designator qualified_identifier.name": MEMBER_USE,
    // A macro that is only tested may be defined by the build.
    "preproc_ifdef.name preproc_defined labeled_statement.label goto_statement.label attribute.name": LABEL,
  }),
  imports: {},
  prose: words("comment string_literal raw_string_literal char_literal system_lib_string"),
  interpolations: new Set(),
  embedded: { preproc_arg: macroBody },
  bareMembers: true,
};
