import { words } from "../../../core/names/name.ts";
import {
  DEFINES,
  DEFINES_ONCE,
  type Dialect,
  fieldText,
  INNER_VARIABLE,
  KEY,
  LABEL,
  MEMBER,
  memberUnlessFirst,
  PARAMETER,
  quotedKey,
  type Reading,
  type Rule,
  type Site,
  scopes,
  table,
  textOf,
  VARIABLE,
} from "./dialect.ts";

function assigned(_holder: Site, name: Site): Reading {
  if (name.type === "identifier") return VARIABLE;
  return name.type === "constant" ? DEFINES_ONCE : { ...MEMBER, loose: true };
}

const DEFINES_METHODS =
  /^(?:attr_\w+|define_method|alias_method|let!?|delegate|def_delegators?|scope|has_\w+|belongs_to)$/;

function symbol(holder: Site): Reading {
  const call = fieldText(holder.parent, "method");
  // Only an `attr_` call surely defines each symbol that it is given.
  return DEFINES_METHODS.test(call) ? { ...DEFINES, member: true, loose: !call.startsWith("attr_") } : LABEL;
}

export const rubyNames: Dialect = {
  identifiers: words(
    "identifier constant instance_variable class_variable global_variable hash_key_symbol simple_symbol",
  ),
  sigil: /^:/,
  scopes: scopes({
    type: "class module singleton_class",
    function: "method singleton_method",
    block: "block do_block lambda",
    list: "then else hash argument_list if_modifier unless_modifier",
  }),
  patterns: words("left_assignment_list destructured_left_assignment rest_assignment destructured_parameter"),
  rules: table<Rule>({
    "class.name module.name alias.name": DEFINES,
    "method.name": DEFINES_ONCE,
    "singleton_method.name": (holder) => ({ ...DEFINES, slot: fieldText(holder, "object") }),
    "setter.name": { ...MEMBER, loose: true },
    "assignment.left": assigned,
    "operator_assignment.left for.pattern exception_variable": VARIABLE,
    [`method_parameters block_parameters lambda_parameters optional_parameter.name keyword_parameter.name
      splat_parameter.name hash_splat_parameter.name block_parameter.name`]: (_holder, name) =>
      textOf(name).startsWith("_") ? INNER_VARIABLE : PARAMETER,
    "call.method scope_resolution.name": memberUnlessFirst,
    argument_list: (holder, name) => (name.type === "simple_symbol" ? symbol(holder) : undefined),
    "pair.key": (_holder, name) => (name.type === "hash_key_symbol" ? { ...KEY, slot: "symbol" } : undefined),
  }),
  imports: {},
  quoted: quotedKey,
  prose: words("comment string heredoc_body regex subshell string_array symbol_array delimited_symbol uninterpreted"),
  interpolations: words("interpolation"),
  bareMembers: true,
};
