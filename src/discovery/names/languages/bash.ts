import { words } from "../../../core/names/name.ts";
import {
  DEFINES,
  DEFINES_ONCE,
  type Dialect,
  LABEL,
  type Reading,
  type Rule,
  type Site,
  scopes,
  table,
} from "./dialect.ts";

/** A word is a name only where it names a function or a command. Any other is an argument. */
function word(_holder: Site, name: Site): Reading | undefined {
  return name.type === "word" ? LABEL : undefined;
}

export const bashNames: Dialect = {
  identifiers: words("variable_name word"),
  scopes: scopes({ list: "compound_statement if_statement elif_clause else_clause case_item do_group list subshell" }),
  patterns: new Set(),
  rules: table<Rule>({
    "function_definition.name": DEFINES_ONCE,
    // Any variable may come from the environment.
    "variable_assignment.name for_statement.variable": { ...DEFINES, loose: true },
    "command.argument concatenation array case_item.value file_redirect.destination for_statement.value": word,
    "variable_assignment.value binary_expression.left binary_expression.right unary_expression expansion": word,
  }),
  imports: {},
  prose: words("comment string raw_string ansi_c_string heredoc_body"),
  interpolations: words("simple_expansion expansion command_substitution arithmetic_expansion"),
};
