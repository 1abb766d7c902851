import type * as z from "zod";

const MAX_DEPTH = 64;
const MAX_VALUES = 250_000;

/**
 * Why this JSON text must not be parsed. A few megabytes of brackets would become
 * hundreds of megabytes of objects, and no legal request comes near these bounds.
 */
export function jsonShapeProblem(text: string): string | undefined {
  let depth = 0;
  let values = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (inString) {
      if (char === "\\") at++;
      else inString = char !== '"';
    } else if (char === '"') inString = true;
    else if (char === "]" || char === "}") depth--;
    else if (char === "[" || char === "{" || char === ",") {
      if (char !== "," && ++depth > MAX_DEPTH) return `The JSON is nested more than ${MAX_DEPTH} levels deep.`;
      if (++values > MAX_VALUES) return `The JSON holds more than ${MAX_VALUES} values. Send it in several calls.`;
    }
  }
  return undefined;
}

/** Undefined if the text is not JSON, or does not fit the schema. */
export function decodeJson<T>(schema: z.ZodType<T>, json: string): T | undefined {
  try {
    return schema.safeParse(JSON.parse(json)).data;
  } catch {
    return undefined;
  }
}
