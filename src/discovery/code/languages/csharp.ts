import wasm from "tree-sitter-c-sharp/tree-sitter-c_sharp.wasm";
import { asName, declared, field, type Grammar } from "../grammar.ts";

const NEAR_UNITS = 200;

export const csharp: Grammar = {
  wasm,
  rules: {
    namespace_declaration: "module",
    file_scoped_namespace_declaration: "module",
    class_declaration: "class",
    record_declaration: (node) =>
      declared(field(node, "name"), node.children.some(({ type }) => type === "struct") ? "struct" : "class"),
    struct_declaration: "struct",
    interface_declaration: "interface",
    enum_declaration: "enum",
    delegate_declaration: "type",
    method_declaration: "method",
    constructor_declaration: "method",
    // A property with code is a pair of methods; one without is a field.
    property_declaration: (node) => {
      const hasCode = field(node, "accessors")?.namedChildren.some((accessor) => field(accessor, "body")) ?? true;
      return hasCode ? declared(field(node, "name"), "method") : undefined;
    },
    destructor_declaration: (node) => ({ name: `~${field(node, "name")?.text ?? ""}`, kind: "method" }),
    operator_declaration: (node) => ({ name: `operator${field(node, "operator")?.text ?? ""}`, kind: "method" }),
    conversion_operator_declaration: (node) => ({
      name: `operator ${field(node, "type")?.text ?? ""}`,
      kind: "method",
    }),
    indexer_declaration: () => ({ name: "this[]", kind: "method" }),
    local_function_statement: "function",
  },
  decorators: ["attribute_list"],
  gaps: [[/\ballows ref struct\b/g, asName]],
  // The grammar takes `#if` only around whole statements and members, and is slow to recover from any other.
  isCertain: ({ endIndex }, text) => !/^[ \t]*#[ \t]*if\b/m.test(text.slice(0, endIndex + NEAR_UNITS)),
};
