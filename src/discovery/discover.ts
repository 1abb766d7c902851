import { LIMITS } from "../core/limits.ts";
import { type EngineCode, type Outline, WHOLE_FILE } from "../core/symbols/symbols.ts";
import { BOM } from "../core/text/canonical.ts";
import { utf8Length } from "../core/text/offsets.ts";
import { LANGUAGES } from "./languages.ts";
import { OverBudget } from "./parsing/budget.ts";

/** Stored with every observation. Raise it when some text would get other symbols or scopes. */
export const ENGINE_VERSION: string = "waymark-1.0.0";

/** The extension decides, then the content type. */
export function languageOf(filename: string, contentType: string): string | undefined {
  const extension = /\.([^./]+)$/.exec(filename)?.[1]?.toLowerCase() ?? "";
  // The last word of the media type names the format: text/x-python, application/ld+json.
  const subtype = /^[^/;]+\/(?:[^;+]+\+(?=\w)|x-)?([^;\s]+)/.exec(contentType.toLowerCase())?.[1] ?? "";
  const language =
    LANGUAGES.find(({ extensions }) => extensions.includes(extension)) ??
    LANGUAGES.find(({ name, subtypes }) => name === subtype || subtypes?.includes(subtype));
  return language?.name;
}

/** Lists the symbols of LF text. */
export async function discover(text: string, language: string | undefined, owner: string = ""): Promise<Outline> {
  const known = LANGUAGES.find(({ name }) => name === language);
  if (!known) {
    const names = LANGUAGES.map(({ name }) => name).join(", ");
    return refusal("UNSUPPORTED_LANGUAGE", `Neither the extension nor the content type is one of: ${names}.`);
  }
  const bytes = utf8Length(text);
  if (bytes > LIMITS.parsedBytesPerFile) {
    return refusal("FILE_TOO_LARGE", `The file has ${bytes} bytes; at most ${LIMITS.parsedBytesPerFile} are parsed.`);
  }
  const shift = text.startsWith(BOM) ? BOM.length : 0;
  const shifted = (offset: number | null): number | null => (offset === null ? null : offset + shift);
  try {
    const findings = await known.scan({ text: text.slice(shift), owner });
    return {
      ok: true,
      language: known.name,
      symbols: findings.symbols(shift),
      syntaxErrorAt: shifted(findings.syntaxErrorAt),
      ...(findings.extensionAt !== undefined && { extensionAt: shifted(findings.extensionAt) }),
    };
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error;
    return refusal("PARSE_BUDGET_EXCEEDED", `Parsing this file ${error.message}.`);
  }
}

function refusal(code: EngineCode, cause: string): Outline {
  return { ok: false, code, detail: `${cause} Select ${WHOLE_FILE} for the whole text, or edit by match.` };
}
