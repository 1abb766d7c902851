import wasm from "tree-sitter-java/tree-sitter-java.wasm";
import { asBlanks, asName, type Grammar } from "../grammar.ts";

export const java: Grammar = {
  wasm,
  rules: {
    class_declaration: "class",
    record_declaration: "class",
    interface_declaration: "interface",
    annotation_type_declaration: "interface",
    enum_declaration: "enum",
    module_declaration: "module",
    method_declaration: "method",
    constructor_declaration: "method",
    compact_constructor_declaration: "method",
    annotation_type_element_declaration: "method",
  },
  decorators: ["annotation", "marker_annotation"],
  gaps: [
    // A module import, and an annotation on varargs.
    [/(?<=\bimport )module(?= )|@[\w.]+(?= ?\.\.\.)/g, asBlanks],
    // Statements before a constructor's call of another.
    [/\b(?:super|this)(?=\()/g, asName],
    // Patterns that are final, several to a case, or of a record with a qualified name.
    [/(?<=\bcase )(?:final |(?:[\w.]+ _, )+)/g, asBlanks],
    [/\b(?:instanceof|case) [\w.]+\([^\n;{"]*/g, (found) => found.replace(/(?<=\w)\.(?=[A-Za-z])/g, "_")],
  ],
};
