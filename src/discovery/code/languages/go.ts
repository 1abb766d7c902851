import wasm from "tree-sitter-go/tree-sitter-go.wasm";
import { asName, bareTypeName, declared, field, type Grammar } from "../grammar.ts";

export const go: Grammar = {
  wasm,
  rules: {
    function_declaration: "function",
    method_declaration: (node) => {
      const receiver = field(field(node, "receiver")?.firstNamedChild, "type");
      const owner = bareTypeName(
        receiver?.type === "pointer_type" ? (receiver.firstNamedChild ?? undefined) : receiver,
      );
      const method = declared(field(node, "name"), "method");
      return method && { ...method, owner };
    },
    method_elem: "method",
    type_spec: (node) => {
      const type = field(node, "type")?.type;
      return declared(
        field(node, "name"),
        type === "struct_type" ? "struct" : type === "interface_type" ? "interface" : "type",
      );
    },
    type_alias: "type",
    const_spec: "variable",
    var_spec: "variable",
  },
  wrappers: ["type_declaration", "const_declaration", "var_declaration"],
  locals: ["block"],
  gaps: [
    // `new` of a value, and a function of one's own named `make`. A type that is no expression needs the keyword.
    [/\b(?:new|make)(?=\((?![\s*]*(?:<-|\[|(?:map|chan|struct|func|interface)\b)))/g, asName],
    [/\bnew(?=\((?:map)?\[[^()\n]{0,200}\w(?<!struct|interface)[{(])/g, asName],
    // A method with type parameters, which is spelled as a function.
    [/^func \([^()\n]*\) (?=\w+\[)/gm, (found) => "func".padEnd(found.length)],
  ],
};
