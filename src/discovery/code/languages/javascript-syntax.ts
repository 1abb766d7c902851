import { type ParserPlugin, parse } from "@babel/parser";
import type { Node } from "web-tree-sitter";
import { lastFlawOffset } from "../../../core/symbols/syntax.ts";
import { checkBudget, exceeds, OverBudget } from "../../parsing/budget.ts";
import type { ExactError } from "../../parsing/tree-flaws.ts";
import { field } from "../grammar.ts";

/** Rules about meaning, or about a kind of file that the name does not tell. The grammar does not hold to them either. */
const NOT_SYNTAX =
  /Duplicate|Redeclaration|ParamDupe|ExportUndefined|^Strict|ReservedWord|MissingInitializer|Ambient|Declare|^Illegal|Super|PrivateFieldResolution|OutsideModule|Decorator/;

/** Lets a short text backtrack more than its length would. */
const SPARE_UNITS = 2000;

/** The grammars take any closing tag for any opening one. */
export function mismatchedTags(statements: Node[]): number[] {
  const nameOf = (tag: Node | undefined): string | undefined => field(tag, "name")?.text.replace(/\s/g, "");
  return statements
    .flatMap((statement) => statement.descendantsOfType("jsx_element"))
    .flatMap((element) => {
      const closing = field(element, "close_tag");
      return closing && nameOf(closing) !== nameOf(field(element, "open_tag")) ? closing.startIndex : [];
    });
}

/** Asks Babel. A text is sound if it is so in any of the dialects, and else fails where it got furthest. */
export function babelError(...dialects: ParserPlugin[][]): (text: string) => ExactError {
  return (text) => {
    if (exceeds("characters for Babel", text.length)) return "unknown";
    let furthest = 0;
    for (const plugins of dialects) {
      const error = firstError(text, plugins);
      if (typeof error !== "number") return error;
      furthest = Math.max(furthest, error);
    }
    return Math.min(furthest, lastFlawOffset(text));
  };
}

function firstError(text: string, plugins: ParserPlugin[]): ExactError {
  try {
    const { errors } = parse(metered(text), {
      plugins: [...plugins, "decorators", "decoratorAutoAccessors", "deferredImportEvaluation", "sourcePhaseImports"],
      sourceType: "unambiguous",
      errorRecovery: true,
      attachComment: false,
      allowAwaitOutsideFunction: true,
      allowImportExportEverywhere: true,
      allowNewTargetOutsideFunction: true,
      allowReturnOutsideFunction: true,
    });
    return errors?.find(({ reasonCode }) => !NOT_SYNTAX.test(reasonCode))?.loc.index ?? "none";
  } catch (error) {
    if (error instanceof SyntaxError && "pos" in error) return Number(error.pos);
    // Too deeply nested for the stack, or too slow.
    if (error instanceof RangeError || error instanceof OverBudget) return "unknown";
    throw error;
  }
}

/** Babel backtracks, exponentially at worst, and has no hook to stop it. So the text counts how often it is read. */
function metered(text: string): string {
  let reads = 0;
  const charCodeAt = (index: number): number => {
    checkBudget("reads of each character by Babel", ++reads / (text.length + SPARE_UNITS));
    return text.charCodeAt(index);
  };
  return Object.assign(Object(text), { charCodeAt });
}
