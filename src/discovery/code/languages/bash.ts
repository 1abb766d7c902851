import wasm from "tree-sitter-bash/tree-sitter-bash.wasm";
import { forEachChild, parse, type SyntaxNode } from "unbash";
import type { Syntax } from "../../../core/symbols/syntax.ts";
import { Findings } from "../../parsing/findings.ts";
import type { Input } from "../../parsing/kept-trees.ts";
import type { Grammar } from "../grammar.ts";

const MAX_ERRORS = 20;
const TOP_LEVEL_COMMAND = /\n(?!(?:then|else|elif|fi|do|done|esac)\b)[\w[#]/;

export const bash: Grammar = {
  wasm,
  rules: { function_definition: "function", variable_assignment: "variable" },
  wrappers: ["declaration_command"],
  locals: ["command", "subshell", "command_substitution", "c_style_for_statement", "do_group"],
};

/** The grammar flags one real script in twenty, so another parser judges. It stops at an error, and is started again below. */
export function diagnoseBash({ text }: Input): Syntax {
  const findings = new Findings(text);
  for (let from = 0, errors = 0; errors < MAX_ERRORS; errors++) {
    const at = from + firstError(text.slice(from));
    if (at === Infinity) break;
    findings.addError(at);
    const skipped = text.slice(at).search(TOP_LEVEL_COMMAND);
    if (skipped === -1) break;
    from = at + skipped + 1;
  }
  return findings.syntax;
}

/** Infinity if there is none. Each `$(…)` is a script with errors of its own. */
function firstError(text: string): number {
  let first = Infinity;
  const pending: SyntaxNode[] = [parse(text)];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node.type === "Script") for (const { pos } of node.errors ?? []) first = Math.min(first, pos);
    forEachChild(node, (child) => pending.push(child));
  }
  return first;
}
