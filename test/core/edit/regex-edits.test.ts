// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a replacement names a group so.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { editProblem, type ProjectEdit } from "../../../src/core/edit/edit.ts";
import { RegexLimitError } from "../../../src/core/edit/finders.ts";
import { matchLines } from "../../../src/core/search/match-lines.ts";
import { compileSearch } from "../../../src/core/search/matcher.ts";
import { patternOf, type Sieve } from "../../../src/core/search/sieve.ts";
import { naiveReplace, regexes, templates, texts } from "../../support/regex-oracle.ts";
import { File } from "./file.ts";

const seed = 17;

function edited(text: string, edit: ProjectEdit) {
  const file = new File(text);
  const plan = file.commit([edit]);
  return plan.ok ? file.text : plan.failures[0]?.code;
}

test.each<[string, ProjectEdit, string]>([
  [
    "f(a, b)\n",
    { regex: "f\\((\\w+), (?P<last>\\w+)\\)", replace: "g(${last}, $1, $$1, ${1}0, $x)" },
    "g(b, a, $1, a0, $x)\n",
  ],
  ["a b\n", { match: "a", replace: "$1$$" }, "$1$$ b\n"],
  ["ab\n", { regex: "(x)?b", replace: "[$1$0]" }, "a[b]\n"],
  ["\uFEFFa\nb", { regex: "^", replace: "# ", expected_count: 2 }, "\uFEFF# a\n# b"],
  ["a\nb\n", { regex: "a\\nb", replace: "c\r\nd" }, "c\nd\n"],
  ["a1\na2\n", { regex: "a\\d", replace: "" }, "match_ambiguous"],
  ["a1\na2\n", { regex: "a\\d", replace: "", line: 2 }, "a1\n\n"],
  ["a1\na2\n", { regex: "a\\d", insert_after: "b", occurrence_index: 1 }, "a1\nb\na2\n"],
  ["a1\n", { regex: "b", replace: "c" }, "match_absent"],
  [`<${"x".repeat(9000)}>\n`, { regex: "<x+>", replace: "y" }, "y\n"],
])("%#", (text, edit, expected) => expect(edited(text, edit)).toBe(expected));

test.each<[ProjectEdit, string]>([
  [{ regex: "(", replace: "x" }, "RE2"],
  [{ regex: "(a)", replace: "$2" }, "no such group"],
  [{ regex: "a", replace: "`${constructor}`" }, "Write $$"],
  [{ regex: "a", match: "a", replace: "x" }, "both match and regex"],
  [{ symbol: "f", delete: true, code_only: true }, "narrows a match"],
])("refuses %j", (edit, cause) => expect(editProblem(edit)).toContain(cause));

test("a regex's count must hold at the head too", () => {
  const file = new File("a1\n\n\n");
  file.commit("a1\n\n\na2\n");
  const plan = file.commit([{ regex: "a\\d", replace: "b", expected_count: 1 }], { at: 0 });
  expect(plan).toMatchObject({ failures: [{ code: "count_mismatch" }] });
});

test("a regex built to backtrack takes one pass, and one whose finds are quadratic is refused", () => {
  expect(edited(`${"a".repeat(100_000)}!\naa\n`, { regex: "^(a+)+$", replace: "b" })).toMatch(/!\nb\n$/);
  const quadratic = { regex: `a*b${"c".repeat(900)}|a`, replace: "", expected_count: 10_000 };
  expect(() => edited("a".repeat(10_000), quadratic)).toThrow(RegexLimitError);
});

test("a regex cannot multiply a text without bound", () => {
  expect(() => edited("a".repeat(200_000), { regex: "a+", replace: "$0".repeat(100) })).toThrow(RegexLimitError);
});

test("regex edits, and a search's count, agree with the naive oracle", async () => {
  let changed = 0;
  await fc.assert(
    fc.property(texts, regexes, templates, (text, regex, replace) => {
      const { count, result } = naiveReplace(text, regex, replace);
      const compiled = compileSearch({ regex });
      if (!compiled.ok) throw new Error(compiled.detail);
      expect(matchLines(compiled.matcher.scan, text, { from: 0, budget: 1e6 }).count).toBe(count);
      expect(edited(text, { regex, replace, expected_count: count + 1 })).toBe("count_mismatch");
      if (count > 0) expect(edited(text, { regex, replace, expected_count: count })).toBe(result);
      if (result !== text) changed++;
    }),
    { seed, numRuns: 400 },
  );
  expect(changed).toBeGreaterThan(100);
});

function passes(sieve: Sieve, text: string): boolean {
  if (sieve.kind === "literal") return text.includes(sieve.literal);
  if (sieve.kind === "pattern") return new RegExp(sieve.pattern, "u").test(text);
  return sieve.parts[sieve.kind === "all" ? "every" : "some"]((part) => passes(part, text));
}

test("a sieve holds back no text that has a match", async () => {
  const patterns = fc.oneof(
    regexes.map((regex) => ({ regex })),
    texts.filter(Boolean).map((text) => ({ text: [...text].slice(0, 2).join("") })),
  );
  let heldBack = 0;
  await fc.assert(
    fc.property(
      fc.array(texts, { minLength: 5 }),
      patterns,
      fc.boolean(),
      fc.boolean(),
      (all, pattern, whole_word, ignore_case) => {
        const compiled = compileSearch({ ...pattern, whole_word, ignore_case });
        if (!compiled.ok) throw new Error(compiled.detail);
        const { scan, sieve } = compiled.matcher;
        for (const text of all.filter(
          (each) => !passes(sieve, each) || !new RegExp(patternOf(sieve), "u").test(each),
        )) {
          heldBack++;
          expect(matchLines(scan, text, { from: 0, budget: 1e6 }).count).toBe(0);
        }
      },
    ),
    { seed, numRuns: 300 },
  );
  expect(heldBack).toBeGreaterThan(300);
});
