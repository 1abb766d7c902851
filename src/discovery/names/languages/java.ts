import { words } from "../../../core/names/name.ts";
import {
  DEFINES,
  DEFINES_ONCE,
  type Dialect,
  fieldText,
  IMPORT_PATH,
  IMPORTS,
  INNER_VARIABLE,
  KEY,
  LABEL,
  MEMBER_USE,
  memberUnlessFirst,
  PARAMETER,
  type Reading,
  type Rule,
  type Site,
  scopes,
  signature,
  table,
  textOf,
  VARIABLE,
} from "./dialect.ts";

function method(holder: Site, name: Site): Reading {
  const overrides = /@Override\b/.test(textOf(holder, holder.start, name.start));
  return { ...DEFINES, slot: signature(holder, holder.node.childForFieldName("parameters")), loose: overrides };
}

function imported(statement: Site, name: Site): Reading {
  const path = name.parent;
  if (path?.parent !== statement || name.field !== "name" || /\*\s*;$/.test(textOf(statement))) return IMPORT_PATH;
  const source = fieldText(path, "scope");
  return { ...IMPORTS, slot: source, source, imported: true };
}

export const javaNames: Dialect = {
  identifiers: words("identifier type_identifier"),
  scopes: scopes({
    type: `class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration
      class_body`,
    function: "method_declaration constructor_declaration lambda_expression",
    block: `block constructor_body for_statement enhanced_for_statement catch_clause try_with_resources_statement
      switch_block`,
    list: "annotation_argument_list",
  }),
  patterns: new Set(),
  rules: table<Rule>({
    [`class_declaration.name interface_declaration.name enum_declaration.name record_declaration.name
      annotation_type_declaration.name`]: { ...DEFINES, slot: "type" },
    "method_declaration.name": method,
    "constructor_declaration.name": (holder, name) => ({ ...method(holder, name), binds: "around", loose: true }),
    "compact_constructor_declaration.name": LABEL,
    "variable_declarator.name enum_constant.name annotation_type_element_declaration.name": DEFINES_ONCE,
    "formal_parameter.name": DEFINES_ONCE,
    "catch_formal_parameter.name resource.name inferred_parameters lambda_expression.parameters": PARAMETER,
    "enhanced_for_statement.name instanceof_expression.name": INNER_VARIABLE,
    "type_pattern record_pattern_component": (_holder, name) => (name.type === "identifier" ? VARIABLE : undefined),
    type_parameter: INNER_VARIABLE,
    "field_access.field scoped_identifier.name": MEMBER_USE,
    "method_invocation.name method_reference scoped_type_identifier": memberUnlessFirst,
    "element_value_pair.key": KEY,
    "labeled_statement break_statement continue_statement": LABEL,
  }),
  imports: { import_declaration: imported, package_declaration: LABEL },
  prose: words("line_comment block_comment string_literal character_literal"),
  interpolations: words("string_interpolation"),
  bareMembers: true,
  wildcard: /\.\*;/,
};
