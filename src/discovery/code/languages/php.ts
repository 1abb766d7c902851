import wasm from "tree-sitter-php/tree-sitter-php.wasm";
import { asBlanks, asName, declared, field, type Grammar } from "../grammar.ts";

export const php: Grammar = {
  wasm,
  rules: {
    namespace_definition: "module",
    function_definition: "function",
    method_declaration: "method",
    class_declaration: "class",
    interface_declaration: "interface",
    trait_declaration: "trait",
    enum_declaration: "enum",
    const_element: (node) => declared(node.firstNamedChild, "variable"),
    expression_statement: ({ firstNamedChild: expression }) => {
      const target = expression?.type === "assignment_expression" ? field(expression, "left") : undefined;
      return target?.type === "variable_name" ? declared(target.firstNamedChild, "variable") : undefined;
    },
  },
  wrappers: ["const_declaration"],
  decorators: ["attribute_list"],
  locals: ["anonymous_function", "anonymous_class"],
  gaps: [
    // The newer modifiers of a promoted property, a cast to `void`, and `clone` with arguments.
    [/\b(?:public|protected|private)\(set\)/gi, (found) => "readonly".padEnd(found.length)],
    [/(?<=[(,]\s{0,80})final\b(?= )|\(void\)/g, asBlanks],
    [/\bclone(?=\()/g, asName],
  ],
};
