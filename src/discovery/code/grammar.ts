import type { Node } from "web-tree-sitter";
import type { Findings } from "../parsing/findings.ts";

type Kind =
  "function" | "method" | "class" | "interface" | "struct" | "trait" | "enum" | "type" | "module" | "variable";

export interface Declaration {
  name: string;
  /** A function directly inside a type becomes a method. An `impl` is not listed; it only names its members' parent. */
  kind: Kind | "impl";
  /** The type that it belongs to, if it is declared outside that type. */
  owner?: string;
  /** Where its scope ends, if past its node. */
  end?: number;
}

/** Where a node stands. Asking tree-sitter for a node's parent costs a walk from the root. */
export interface Place {
  /** The type of its nth ancestor; 1 is its parent. */
  ancestor: (generation: number) => string | undefined;
  text: string;
}

export type Rule = (node: Node, place: Place) => Declaration | undefined;

/** How one language's syntax tree maps to symbols. All strings are node types. */
export interface Grammar {
  wasm: WebAssembly.Module;
  /** A bare kind takes the name from the node's `name` field. */
  rules: Record<string, Kind | Rule>;
  /** Nodes such as `export`, which join the scope of the one declaration that they hold. */
  wrappers?: string[];
  /** Decorators and attributes, whether they stand inside a declaration or before it. */
  decorators?: string[];
  /** Nodes whose variables are local, apart from symbols. */
  locals?: string[];
  /** True if a module is like a class: its functions are methods, and its variables are not top-level. */
  modulesHaveMethods?: boolean;
  /** Reports errors that the grammar lets through. */
  check?: (root: Node, findings: Findings) => void;
}

export function declared(name: Node | null | undefined, kind: Declaration["kind"]): Declaration | undefined {
  return name ? { name: name.text, kind } : undefined;
}

export function field(node: Node | null | undefined, name: string): Node | undefined {
  return node?.childForFieldName(name) ?? undefined;
}

/** Strips pointers, paths and type arguments: `&mut a::B<T>` is `B`. */
export function bareTypeName(type: Node | undefined): string | undefined {
  let node = type;
  for (let inner = type; inner; inner = field(inner, "type") ?? field(inner, "name")) node = inner;
  return node?.text;
}
