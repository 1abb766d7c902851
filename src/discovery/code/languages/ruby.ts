import wasm from "tree-sitter-ruby/tree-sitter-ruby.wasm";
import type { Node } from "web-tree-sitter";
import { asBlanks, declared, field, type Grammar, type Rule } from "../grammar.ts";

/** `class A::B` is `B` in `A`. */
function container(kind: "class" | "module"): Rule {
  return (node) => {
    const path = field(node, "name");
    const found = declared(field(path, "name") ?? path, kind);
    return found && { ...found, owner: field(path, "scope")?.text.replaceAll("::", ".") };
  };
}

/** The method in `private def run ... end`. */
function modifiedMethod(call: Node): Node | undefined {
  const argument = field(call, "arguments")?.firstNamedChild;
  return argument?.type === "method" || argument?.type === "singleton_method" ? argument : undefined;
}

const method: Rule = (node, { ancestor }) =>
  ancestor(1) === "argument_list" ? undefined : declared(field(node, "name"), "function");

export const ruby: Grammar = {
  wasm,
  rules: {
    class: container("class"),
    module: container("module"),
    method,
    singleton_method: method,
    call: (node) => declared(field(modifiedMethod(node), "name"), "function"),
    assignment: (node) => {
      const target = field(node, "left");
      return /^(constant|identifier|global_variable)$/.test(target?.type ?? "")
        ? declared(target, "variable")
        : undefined;
    },
  },
  locals: ["block", "do_block"],
  modulesHaveMethods: true,
  // An endless method whose body is a call without parentheses.
  gaps: [[/\bdef [\w.?!]+(?:\([^()\n]*\))? = (?=[\w.]+ [\w"':@])/g, asBlanks]],
};
