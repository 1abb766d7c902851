/** False for NUL and lone surrogates, which Postgres cannot hold. */
export function isStorableText(text: string): boolean {
  return text.isWellFormed() && !text.includes("\0");
}

/** The text itself if Postgres can hold it, else with JSON's escapes, for logging what was refused. */
export function escapedIfUnstorable(text: string): string {
  return isStorableText(text) ? text : JSON.stringify(text).slice(1, -1);
}

/** The first field of a request that holds text which Postgres cannot, and what to do about it. */
export function encodingProblem(request: object): { field: string; detail: string } | undefined {
  const field = unstorableField(request)?.slice(1);
  if (field === undefined) return undefined;
  return { field, detail: `${field} holds NUL or a lone surrogate, which text cannot contain. Remove it.` };
}

/** The path to the first string that Postgres cannot hold, such as `.edits[2].replace`. */
function unstorableField(value: unknown): string | undefined {
  if (typeof value === "string") return isStorableText(value) ? undefined : "";
  if (typeof value !== "object" || value === null) return undefined;
  for (const [name, member] of Object.entries(value)) {
    const rest = unstorableField(member);
    if (rest !== undefined) return (Array.isArray(value) ? `[${name}]` : `.${name}`) + rest;
  }
  return undefined;
}

/** The first character of a text, as "U+00A0". */
export function codePointName(char: string): string {
  return `U+${(char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}
