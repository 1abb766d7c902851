import wasm from "tree-sitter-bash/tree-sitter-bash.wasm";
import { forEachChild, parse, type SyntaxNode } from "unbash";
import type { Syntax } from "../../../core/symbols/syntax.ts";
import { Findings } from "../../parsing/findings.ts";
import type { Input } from "../../parsing/kept-trees.ts";
import type { Grammar } from "../grammar.ts";

export const bash: Grammar = {
  wasm,
  rules: { function_definition: "function", variable_assignment: "variable" },
  wrappers: ["declaration_command"],
  locals: ["command", "subshell", "command_substitution", "c_style_for_statement", "do_group"],
};

/** The grammar flags one real script in twenty, so another parser judges. Each `$(…)` has errors of its own. */
export function diagnoseBash({ text }: Input): Syntax {
  const findings = new Findings(text);
  const pending: SyntaxNode[] = [parse(text)];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node.type === "Script") for (const { pos } of node.errors ?? []) findings.addError(pos);
    forEachChild(node, (child) => pending.push(child));
  }
  return findings.syntax;
}
