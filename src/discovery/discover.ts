import type { Outline } from "../core/symbols/symbols.ts";
import { firstFault, isSound, type Syntax, type SyntaxVerdict, syntaxVerdict } from "../core/symbols/syntax.ts";
import { LANGUAGES, type Language } from "./languages.ts";
import type { Input } from "./parsing/kept-trees.ts";
import { type Refusal, refusal, withinLimits } from "./parsing/within-limits.ts";

/** Stored with every observation. Raise it when some text would get other symbols or scopes. */
export const ENGINE_VERSION: string = "waymark-1.1.0";

export type Judgement = { ok: true; verdict: SyntaxVerdict } | Refusal;

/** An LF text, and the name of its language. */
export interface Document {
  text: string;
  language: string | undefined;
}

/** Lists the symbols of LF text. */
export function discover(text: string, language: string | undefined, owner: string = ""): Promise<Outline> {
  return reading({ text, language }, owner, async (known, input, shift) => {
    const findings = await known.scan(input);
    const syntax = shifted((await known.diagnose?.(input)) ?? findings.syntax, shift);
    const fault = firstFault(syntax);
    return {
      ok: true,
      language: known.name,
      symbols: findings.symbols(shift),
      syntaxErrorAt: fault.kind === "no_worse" ? null : fault.at,
      ...(syntax.extensionAt !== undefined && { extensionAt: syntax.extensionAt }),
    };
  });
}

/**
 * What becoming `after` does to a text's syntax. A new text has no `before`. Most edits leave a sound text,
 * and then `before` is not parsed; `mayParseBefore` is asked otherwise.
 */
export function judgeEdit(
  before: Document | undefined,
  after: Document,
  owner: string = "",
  mayParseBefore: () => Refusal | undefined = () => undefined,
): Promise<Judgement> {
  return reading(after, owner, async (known, input, shift) => {
    if (await known.isSoundAround?.(input, before?.text.slice(shift) ?? ""))
      return { ok: true, verdict: { kind: "no_worse" } };

    const is = await diagnose(known, input, shift);
    if (!before || (isSound(is) && typeof is.extensionAt !== "number")) return { ok: true, verdict: firstFault(is) };
    return (
      mayParseBefore() ??
      reading(before, owner, async (...old) => {
        const was = await diagnose(...old);
        return { ok: true, verdict: syntaxVerdict({ ...was, text: before.text }, { ...is, text: after.text }) };
      })
    );
  });
}

/** As `withinLimits`, for a text of a known language. */
async function reading<const T>(
  { text, language }: Document,
  owner: string,
  read: (known: Language, input: Input, shift: number) => Promise<T>,
): Promise<T | Refusal> {
  const known = LANGUAGES.find(({ name }) => name === language);
  if (known) return withinLimits({ text, owner }, (input, shift) => read(known, input, shift));
  const names = LANGUAGES.map(({ name }) => name).join(", ");
  return refusal("UNSUPPORTED_LANGUAGE", `Neither the extension nor the content type is one of: ${names}.`);
}

async function diagnose(known: Language, input: Input, shift: number): Promise<Syntax> {
  return shifted((await known.diagnose?.(input)) ?? (await known.scan(input)).syntax, shift);
}

function shifted({ flaws, unmatched, extensionAt }: Syntax, shift: number): Syntax {
  return {
    flaws: flaws.map(({ start, end, at, certain }) => ({
      start: start + shift,
      end: end + shift,
      at: at + shift,
      certain,
    })),
    unmatched: unmatched.map((at) => at + shift),
    extensionAt: typeof extensionAt === "number" ? extensionAt + shift : extensionAt,
  };
}
