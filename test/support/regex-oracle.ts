// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a replacement names a group so.
// Random regexes, globs and texts, and slow but plain ways to apply them.
import * as fc from "fast-check";

const joined = (unit: fc.Arbitrary<string>, minLength: number, maxLength: number) =>
  fc.array(unit, { minLength, maxLength, size: "max" }).map((units) => units.join(""));

export const texts = joined(fc.constantFrom("a", "b", "ab", "A", "Ö", "ö", "𝒜", "😀", "1", " ", ".", "\n"), 0, 16);

const atom = fc.constantFrom(
  "a",
  "b",
  "ab",
  "Ö",
  "😀",
  " ",
  "\\.",
  ".",
  "[ab]",
  "[^a]",
  "\\w",
  "\\W",
  "\\d",
  "(?:a|ab|1)",
);
const piece = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.tuple(atom, fc.constantFrom("", "", "", "+", "*", "?", "+?", "{2}")).map((pair) => pair.join("")),
  },
  fc.constantFrom("^", "$", "\\b", "\\B"),
);
const sequence = joined(piece, 1, 2);

/** Each has one group. */
export const regexes = fc
  .tuple(joined(piece, 0, 1), sequence, joined(piece, 0, 1), fc.option(sequence, { freq: 2, nil: "" }))
  .map(([before, group, after, other]) => `${before}(?<g>${group})${after}${other && `|${other}`}`);

export const templates = joined(fc.constantFrom("x", "-", "$1", "${g}", "$0", "$$"), 1, 3);

const WORD = "[\\p{L}\\p{M}\\p{N}_]";
const NATIVE: Record<string, string> = {
  "\\w": WORD,
  "\\W": WORD.replace("[", "[^"),
  "\\b": `(?:(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD}))`,
  "\\B": `(?:(?<=${WORD})(?=${WORD})|(?<!${WORD})(?!${WORD}))`,
};

/** Tries JavaScript's backtracking engine at each character of each line. */
export function naiveReplace(text: string, regex: string, template: string) {
  const native = new RegExp(
    regex.replace(/\\./g, (escaped) => NATIVE[escaped] ?? escaped),
    "uy",
  );
  let count = 0;
  const replaceLine = (line: string) => {
    let [result, reached, previousEnd] = ["", 0, -1];
    for (let at = 0; at <= line.length; at += (line.codePointAt(at) ?? 0) > 0xffff ? 2 : 1) {
      native.lastIndex = at;
      const match = at < reached ? null : native.exec(line);
      if (!match || at + match[0].length === previousEnd) continue;
      const values: Record<string, string> = { $$: "$", $0: match[0] };
      result +=
        line.slice(reached, at) + template.replace(/\$(?:[$01]|\{g\})/g, (name) => values[name] ?? match[1] ?? "");
      reached = previousEnd = at + match[0].length;
      count++;
    }
    return result + line.slice(reached);
  };
  const lines = text.split("\n");
  const result = lines.map((line, at) => (at === lines.length - 1 && line === "" ? "" : replaceLine(line))).join("\n");
  return { count, result };
}

export const PATHS = ["a.txt", "b.md", "é.txt", "a/a.txt", "a/b/b.txt", "a/b/é.md", "a0/a.md", "ab/a/b.txt", "é/b.txt"];

const segment = fc.constantFrom("a", "a", "b", "é", "*", "*", "**", "a*", "?", "*.txt", "?.md", "{a,b}.*", "[ab]*");
export const globs = fc
  .tuple(fc.constantFrom("", "", "", "!"), fc.array(segment, { minLength: 1, maxLength: 2 }))
  .map(([not, segments]) => not + segments.join("/"));

/** Compares segment by segment and character by character. */
export function naiveGlob(glob: string, path: string): boolean {
  if (glob.startsWith("!")) return !naiveGlob(glob.slice(1), path);
  const fits = (pattern: string, name: string): boolean => {
    if (pattern === "") return name === "";
    if (pattern[0] === "*") return fits(pattern.slice(1), name) || (name !== "" && fits(pattern, name.slice(1)));
    const eitherLetter = ["{a,b}", "[ab]"].find((token) => pattern.startsWith(token));
    const agrees = eitherLetter
      ? ["a", "b"].includes(name.charAt(0))
      : name !== "" && ["?", name[0]].includes(pattern[0]);
    return agrees && fits(pattern.slice(eitherLetter?.length ?? 1), name.slice(1));
  };
  const leads = ([first, ...rest]: string[], names: string[]): boolean => {
    if (first === undefined) return true;
    if (first === "**") return names.some((_, skipped) => leads(rest, names.slice(skipped)));
    return names[0] !== undefined && fits(first, names[0]) && leads(rest, names.slice(1));
  };
  return leads(glob.includes("/") ? glob.split("/") : ["**", glob], path.split("/"));
}
