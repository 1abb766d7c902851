import cWasm from "tree-sitter-c/tree-sitter-c.wasm";
import cppWasm from "tree-sitter-cpp/tree-sitter-cpp.wasm";
import type { Node } from "web-tree-sitter";
import { bareTypeName, type Declaration, field, type Grammar, type Place } from "../grammar.ts";
import { isCertainInC, unmatchedInC } from "./c-syntax.ts";

const SPECIFIER_KINDS: Record<string, Declaration["kind"]> = {
  class_specifier: "class",
  struct_specifier: "struct",
  union_specifier: "struct",
  enum_specifier: "enum",
};

/** Follows a declarator inwards to its name. In `(*f)(void)` the pointer is nearest the name, so `f` is a variable. */
function declarator(node: Node): Declaration | undefined {
  const owners: string[] = [];
  let isFunction = false;
  let at = field(node, "declarator");
  while (at && /declarator$|^qualified_identifier$|^template_(function|method)$/.test(at.type)) {
    if (/^(function|pointer|array|reference)_/.test(at.type)) isFunction = at.type === "function_declarator";
    const scope = bareTypeName(field(at, "scope"));
    if (scope) owners.push(scope);
    at =
      field(at, "declarator") ??
      field(at, "name") ??
      at.namedChildren.find(({ type }) => /declarator$|identifier$/.test(type));
  }
  if (!at) return undefined;
  const owner = owners.join(".") || undefined;
  const isCast = at.type === "operator_cast";
  const name = isCast ? at.text.split("(", 1).join().trim() : at.text;
  return { name, owner, kind: !isFunction && !isCast ? "variable" : owner ? "method" : "function" };
}

/** Inside a function, `Lock guard(mutex);` looks like a prototype. */
function declaration(node: Node, { ancestor }: Place): Declaration | undefined {
  const isStatement = /_statement$/.test(ancestor(1) ?? "");
  return isStatement || ancestor(1) === "friend_declaration" ? undefined : declarator(node);
}

function kindOfDefinedType(specifier: Node | undefined): Declaration["kind"] | undefined {
  return specifier && field(specifier, "body") && SPECIFIER_KINDS[specifier.type];
}

/** A typedef stands for the type that it defines. */
function typedef(node: Node): Declaration | undefined {
  const found = declarator(node);
  return found && { name: found.name, kind: kindOfDefinedType(field(node, "type")) ?? "type" };
}

function specifier(node: Node, { ancestor, text }: Place): Declaration | undefined {
  const kind = kindOfDefinedType(node);
  const name = kind && bareTypeName(field(node, "name"));
  if (!kind || !name || ancestor(1) === "type_definition") return undefined;
  return { name, kind, end: text[node.endIndex] === ";" ? node.endIndex + 1 : undefined };
}

export const c: Grammar = {
  wasm: cWasm,
  rules: {
    function_definition: (node) => {
      const found = declarator(node);
      // An unknown macro makes `class API Widget {}` look like a function without parameters.
      return found?.kind === "variable"
        ? { ...found, kind: SPECIFIER_KINDS[field(node, "type")?.type ?? ""] ?? "function" }
        : found;
    },
    declaration,
    field_declaration: declaration,
    type_definition: typedef,
    class_specifier: specifier,
    struct_specifier: specifier,
    union_specifier: specifier,
    enum_specifier: specifier,
    alias_declaration: "type",
    concept_definition: "type",
    namespace_definition: "module",
  },
  wrappers: ["template_declaration", "linkage_specification", "friend_declaration"],
  locals: ["compound_statement", "field_declaration_list"],
  isCertain: isCertainInC,
  unmatched: unmatchedInC,
};

// A `.h` file may be either. C++ goes first because the C grammar takes a class for a function.
export const cpp: Grammar = { ...c, wasm: cppWasm, fallback: c };
