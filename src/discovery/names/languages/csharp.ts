import { words } from "../../../core/names/name.ts";
import {
  DEFINES,
  DEFINES_ONCE,
  type Dialect,
  IMPORT_PATH,
  IMPORTS,
  INNER_VARIABLE,
  LABEL,
  MEMBER_USE,
  type Reading,
  type Rule,
  type Site,
  scopes,
  signature,
  table,
  textOf,
  VARIABLE,
} from "./dialect.ts";

/** A partial declaration repeats, and type parameters or an interface's name tell namesakes apart. */
function member(holder: Site, name: Site): Reading {
  const before = textOf(holder, holder.start, name.start);
  if (/\bpartial\s|\.\s*$/.test(before)) return DEFINES;
  const generic = /^<[^>]*>/.exec(textOf(holder, name.end))?.[0] ?? "";
  const slot = generic + signature(holder, holder.node.childForFieldName("parameters"));
  return { ...DEFINES, slot, loose: /\boverride\s/.test(before) };
}

function using(statement: Site, name: Site): Reading {
  if (name.parent === statement && name.field === "name") return { ...IMPORTS, slot: "", source: "" };
  return /\s*;$/.exec(textOf(statement, name.end))?.index === 0
    ? { ...IMPORT_PATH, slot: textOf(statement) }
    : IMPORT_PATH;
}

export const csharpNames: Dialect = {
  identifiers: words("identifier implicit_parameter"),
  scopes: scopes({
    type: "class_declaration struct_declaration interface_declaration record_declaration enum_declaration",
    function: `method_declaration constructor_declaration local_function_statement lambda_expression operator_declaration
      conversion_operator_declaration indexer_declaration delegate_declaration anonymous_method_expression`,
    block: "block for_statement foreach_statement catch_clause using_statement switch_section query_expression",
    list: "declaration_list preproc_if preproc_elif preproc_else",
  }),
  patterns: words("generic_name"),
  rules: table<Rule>({
    [`class_declaration.name struct_declaration.name interface_declaration.name record_declaration.name
      enum_declaration.name delegate_declaration.name method_declaration.name property_declaration.name
      event_declaration.name local_function_statement.name`]: member,
    "constructor_declaration.name": (holder, name) => ({ ...member(holder, name), slot: undefined, loose: true }),
    "variable_declarator.name enum_member_declaration.name": DEFINES_ONCE,
    "parameter.name": (_holder, name) => (textOf(name) === "_" ? VARIABLE : DEFINES_ONCE),
    [`lambda_expression.parameters foreach_statement.left catch_declaration.name type_parameter.name parameter_list.name
      declaration_expression.name declaration_pattern.name recursive_pattern.name var_pattern.name tuple_pattern.name
      from_clause.name parenthesized_variable_designation.name`]: INNER_VARIABLE,
    "member_access_expression.name member_binding_expression.name qualified_name.name": MEMBER_USE,
    "argument.name attribute_argument.name tuple_element.name labeled_statement destructor_declaration.name": LABEL,
  }),
  imports: { using_directive: using },
  prose: words(`comment string_literal verbatim_string_literal raw_string_literal character_literal
    interpolated_string_expression interpolation_format_clause`),
  interpolations: words("interpolation"),
  bareMembers: true,
};
