import wasm from "tree-sitter-make/tree-sitter-make.wasm";
import type { Grammar } from "../grammar.ts";

export const make: Grammar = {
  wasm,
  rules: {
    rule: ({ firstNamedChild: targets }) =>
      // `.PHONY` and its like only mark other targets.
      targets?.type === "targets" && !/^\.[A-Z_]+$/.test(targets.text)
        ? { name: targets.text.trim(), kind: "target" }
        : undefined,
    variable_assignment: "variable",
    shell_assignment: "variable",
    define_directive: "function",
  },
  wrappers: ["export_directive", "override_directive"],
};
