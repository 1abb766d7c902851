import { words } from "../../../core/names/name.ts";
import {
  DEFINES,
  DEFINES_ONCE,
  type Dialect,
  IMPORT_PATH,
  IMPORTS,
  KEY,
  LABEL,
  MEMBER_USE,
  memberUnlessFirst,
  PARAMETER,
  type Reading,
  type Rule,
  type Site,
  scopes,
  table,
  textOf,
  VARIABLE,
} from "./dialect.ts";

function imported(statement: Site, name: Site): Reading {
  const isLast = /^\s*[;,}]/.test(textOf(statement, name.end));
  const source = textOf(statement, statement.start, name.start).replace(/^use\s+|\s+as\s+$/g, "");
  if (!isLast) return IMPORT_PATH;
  return { ...IMPORTS, slot: "use", source, imported: name.field !== "alias" };
}

export const phpNames: Dialect = {
  identifiers: words("name"),
  scopes: scopes({
    type: "class_declaration interface_declaration trait_declaration enum_declaration anonymous_class",
    function: "function_definition method_declaration anonymous_function arrow_function",
    list: "compound_statement colon_block arguments",
  }),
  patterns: words("variable_name by_ref list_literal pair"),
  rules: table<Rule>({
    "class_declaration.name interface_declaration.name trait_declaration.name enum_declaration.name": {
      ...DEFINES,
      slot: "type",
    },
    "function_definition.name method_declaration.name": { ...DEFINES, slot: "function" },
    "enum_case.name property_element.name": DEFINES_ONCE,
    const_element: (holder, name) => (name.start === holder.start ? { ...DEFINES, slot: "constant" } : undefined),
    "simple_parameter.name variadic_parameter.name": PARAMETER,
    "property_promotion_parameter.name": { ...PARAMETER, shared: true, loose: true },
    [`assignment_expression.left reference_assignment_expression.left catch_clause.name global_declaration
      static_variable_declaration.name`]: VARIABLE,
    foreach_statement: (holder, name) =>
      /\bas\b/.test(textOf(holder, holder.start, name.start)) ? VARIABLE : undefined,
    [`member_access_expression.name member_call_expression.name nullsafe_member_access_expression.name
      nullsafe_member_call_expression.name scoped_call_expression.name scoped_property_access_expression.name`]:
      MEMBER_USE,
    "class_constant_access_expression qualified_name": memberUnlessFirst,
    "argument.name": KEY,
    "namespace_name named_label_statement goto_statement": LABEL,
  }),
  imports: { namespace_use_declaration: imported },
  prose: words("comment string string_content escape_sequence nowdoc text"),
  interpolations: new Set(),
};
