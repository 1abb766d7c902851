import wasm from "tree-sitter-rust/tree-sitter-rust.wasm";
import { asBlanks, asName, bareTypeName, field, type Grammar } from "../grammar.ts";

export const rust: Grammar = {
  wasm,
  rules: {
    function_item: "function",
    function_signature_item: "function",
    macro_definition: "function",
    struct_item: "struct",
    union_item: "struct",
    enum_item: "enum",
    trait_item: "trait",
    type_item: "type",
    associated_type: "type",
    mod_item: "module",
    const_item: "variable",
    static_item: "variable",
    impl_item: (node) => ({ name: bareTypeName(field(node, "type")) ?? "", kind: "impl" }),
  },
  decorators: ["attribute_item"],
  gaps: [
    // The manifest at the top of a Cargo script.
    [/^(?:#!.*\n)?\s*(-{3,}).*(?:\n.*)*?\n\1(?!-)/g, asBlanks],
    // Names that the grammar takes for keywords.
    [/(?<=&\s?)raw\b(?!\s+(?:const|mut)\b)/g, asName],
    [/\b(?:try|str|bool|char|[iuf](?:8|16|32|64|128|size))(?=!\s?[([{])/g, asName],
    // Tokens that only a macro takes.
    [/~(?:const\b)?|\$(?![\w(])/g, asBlanks],
    // Qualifiers and binders that it lacks.
    [
      /\bsafe(?= (?:fn|static)\b)|\bunsafe(?= static\b| extern (?:"\w+" )?\{)|\basync(?= Fn)|\bauto(?= trait\b)|\bbox(?= [\w(])/g,
      asBlanks,
    ],
    [/(?<=\bimpl(?:<[^\n]{0,200}>)? )const\b|\bfor<[\w', ]*>(?= ?(?:move )?\|)/g, asBlanks],
    // Attributes on the fields of a pattern, and on a closure's parameters.
    [/#\[(?:cfg|allow|expect)\([\w\s=",()-]{0,200}\)\]/g, asBlanks],
    // A `where` on a unit struct, or on `()`.
    [
      /\bstruct \w+(?:<[^\n(]{0,200}>)?\s+where\b[^{};"]{0,400};/g,
      (found) => found.replace(/\bwhere\b[^;]*/, asBlanks),
    ],
    [/\(\)(?=: )/g, asName],
  ],
};
