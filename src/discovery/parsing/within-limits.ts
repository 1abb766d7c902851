import { LIMITS } from "../../core/limits.ts";
import { type EngineCode, type Outline, WHOLE_FILE } from "../../core/symbols/symbols.ts";
import { bomLength } from "../../core/text/canonical.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import { OverBudget } from "./budget.ts";
import type { Input } from "./kept-trees.ts";

export type Refusal = Outline & { ok: false };

export function refusal(code: EngineCode, cause: string): Refusal {
  return { ok: false, code, detail: `${cause} Select ${WHOLE_FILE} for the whole text, or edit by match.` };
}

/** Runs `read` on the text less its BOM, whose length is `shift`, or says which limit the text is past. */
export async function withinLimits<T>(
  { text, owner }: Input,
  read: (input: Input, shift: number) => Promise<T>,
): Promise<T | Refusal> {
  const bytes = utf8Length(text);
  if (bytes > LIMITS.parsedBytesPerFile) {
    return refusal("FILE_TOO_LARGE", `The file has ${bytes} bytes; at most ${LIMITS.parsedBytesPerFile} are parsed.`);
  }
  const shift = bomLength(text);
  try {
    return await read({ text: text.slice(shift), owner }, shift);
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error;
    return refusal("PARSE_BUDGET_EXCEEDED", `Parsing this file ${error.message}.`);
  }
}
