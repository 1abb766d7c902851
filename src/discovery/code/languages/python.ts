import wasm from "tree-sitter-python/tree-sitter-python.wasm";
import { asBlanks, asName, declared, field, type Grammar } from "../grammar.ts";
import { checkPythonLayout } from "./python-layout.ts";

export const python: Grammar = {
  wasm,
  rules: {
    function_definition: "function",
    class_definition: "class",
    type_alias_statement: (node) => {
      const name = field(node, "left")?.firstNamedChild;
      // The grammar also reads `type(x).y = z` as an alias.
      if (name?.type === "generic_type") return declared(name.firstNamedChild, "type");
      return name?.type === "identifier" ? declared(name, "type") : undefined;
    },
    assignment: (node) => {
      const target = field(node, "left");
      return target?.type === "identifier" ? declared(target, "variable") : undefined;
    },
  },
  wrappers: ["decorated_definition"],
  decorators: ["decorator"],
  check: checkPythonLayout,
  block: "block",
  gaps: [
    // Defaults of type parameters.
    [
      /\b(?:class|def|type)[ \t]+\w+\[(?:[^[\]]|\[(?:[^[\]]|\[[^[\]]*\])*\])*\]/g,
      (found) => found.replaceAll("=", ","),
    ],
    // `lazy import`, which must still start its line.
    [/\blazy[ \t]+(?:import|from)\b/g, (found) => found.replace(/^lazy\s+/, "").padEnd(found.length)],
    // Unpacking a literal in a bare tuple, or a mapping in a comprehension.
    [/(?<=(?:[=,]|\breturn|\byield|\bin) ?)\*(?=[[({"'])/g, asBlanks],
    [/(?<=\{)\*\*(?=[\w.]+ for\b)/g, asBlanks],
    [/\0/g, asName],
    // Inside brackets, a line after an operator that is indented less than its block.
    [
      /^([ \t]+)(?![ \t]|from\b)[^#'"\n]*(?:[a-z_)\]]\.|[-+*/%|&]|\b(?:and|or))\n(?!\1)/gm,
      (found) => `${found.slice(0, -1)} `,
    ],
  ],
};
