import { words } from "../../../core/names/name.ts";
import {
  DEFINES_ONCE,
  type Dialect,
  fieldText,
  IMPORTS,
  INNER_VARIABLE,
  KEY,
  LABEL,
  MEMBER,
  MEMBER_USE,
  PARAMETER,
  type Reading,
  type Rule,
  type Site,
  scopes,
  table,
  textOf,
  unquoted,
  VARIABLE,
} from "./dialect.ts";

function once(_holder: Site, name: Site): Reading {
  return /^(?:_|init)$/.test(textOf(name)) ? VARIABLE : DEFINES_ONCE;
}

function method(holder: Site): Reading {
  const receiver = /([\p{ID_Continue}]+)(?:\[.*\])?\s*\)$/u.exec(fieldText(holder, "receiver"))?.[1];
  return { ...MEMBER, slot: `of ${receiver}` };
}

/** `a, err := …` may name an old variable beside a new one. */
function shortVariable(holder: Site, name: Site): Reading {
  return fieldText(holder, "left") === textOf(name) ? { ...VARIABLE, slot: "" } : VARIABLE;
}

/** The key of a struct's literal is a field, and that of a map's is a value. */
function element(holder: Site): Reading | undefined {
  if (holder.field !== "key") return undefined;
  const type = fieldText(holder.parent?.parent?.parent, "type");
  return /^(?:map)?\[/.test(type) ? undefined : { ...MEMBER_USE, slot: "" };
}

function quoted(string: Site): { text: string; reading: Reading } | undefined {
  const { parent } = string;
  const text = unquoted(string);
  if (text === undefined) return undefined;
  if (parent?.type === "literal_element" && parent.field === "key") return { text, reading: KEY };
  if (parent?.type !== "import_spec" || parent.start < string.start) return undefined;
  // The last part of a path is nearly always its package's name.
  return {
    text: text.slice(text.lastIndexOf("/") + 1),
    reading: { ...IMPORTS, slot: text, source: text },
  };
}

export const goNames: Dialect = {
  identifiers: words("identifier type_identifier field_identifier package_identifier label_name"),
  scopes: scopes({
    function: "function_declaration method_declaration func_literal function_type method_elem",
    block: `block if_statement for_statement expression_switch_statement type_switch_statement expression_case
      type_case default_case communication_case type_spec`,
    list: "field_declaration_list interface_type literal_value",
  }),
  patterns: words("expression_list"),
  rules: table<Rule>({
    "function_declaration.name type_spec.name type_alias.name const_spec.name var_spec.name": once,
    "method_declaration.name": method,
    "method_elem.name": MEMBER,
    "field_declaration.name": (_holder, name) => (textOf(name) === "_" ? LABEL : { ...MEMBER, slot: "" }),
    "parameter_declaration.name variadic_parameter_declaration.name type_parameter_declaration.name": (
      _holder,
      name,
    ) => (textOf(name) === "_" ? INNER_VARIABLE : PARAMETER),
    "short_var_declaration.left": shortVariable,
    "range_clause.left receive_statement.left": VARIABLE,
    "type_switch_statement.alias": INNER_VARIABLE,
    "selector_expression.field qualified_type.name": MEMBER_USE,
    literal_element: element,
    "import_spec.name": (holder) => ({
      ...IMPORTS,
      slot: "",
      source: fieldText(holder, "path").slice(1, -1),
    }),
    "package_clause labeled_statement.label break_statement continue_statement goto_statement": LABEL,
  }),
  imports: {},
  quoted,
  prose: words("comment interpreted_string_literal raw_string_literal rune_literal"),
  interpolations: new Set(),
};
