import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { absentDiagnostic } from "../../../src/core/diagnose/diagnostics.ts";
import { accepted, match, rejected, run, span } from "../record/support.ts";

type Miss = { text: string; line: number; difference: string; occurrence_index?: number };
const missesOf = (...input: Parameters<typeof absentDiagnostic>) =>
  absentDiagnostic(...input).diagnostic.near_misses as Miss[];

const CONFIG = "[😀]\nttl=5\n[b]\nttl=5\n";

test("an ambiguous match lists its copies", () => {
  expect(rejected(run(CONFIG, match("ttl=5", "ttl=9"))).diagnostic).toMatchObject({
    code: "match_ambiguous",
    occurrence_count: 2,
    candidates: [
      { occurrence_index: 1, start: 4, end: 9, line: 2, before: "[😀]\n", after: "\n[b]\nttl=5\n" },
      { occurrence_index: 2, start: 14, end: 19, line: 4 },
    ],
  });
});

test.each([
  [{ occurrence_index: 3 }, "occurrence_index 3 is past"],
  [{ anchor_before: "[c]" }, "anchor_before does not occur before any copy"],
  [{ occurrence_index: 2, anchor_after: "[b]" }, "anchor_after does not occur after copy 2"],
  [{ anchor_before: "[b]", anchor_after: "[b]" }, "No copy lies between"],
  [{ anchor_before: "[😀]" }, "anchor_before left several"],
])("says which of %j failed", (selectors, detail) => {
  expect(run(CONFIG, match("ttl=5", "", selectors))).toMatchObject({
    code: "disambiguation_invalid",
    failure_detail: expect.stringContaining(detail),
  });
});

test("blames the change that removed a match, not one that kept it", () => {
  expect(
    run("foo bar", match("foo bar", "foo baz"), match("fo", "g"), match("baz", ""), match("foo", "")),
  ).toMatchObject({
    code: "sequential_match_invalid",
    failed_change_id: "chg_004",
    diagnostic: { consumed_by_change_id: "chg_002", failure_context: { buffer_stage: "intermediate_buffer" } },
  });
});

test.each([
  [span(0, 1, "b", ""), { check: "expected_text", actual_text: "😀" }, "[2, 3)"],
  [span(2, 3, "b", "", { expected_before: "xy" }), { check: "expected_before", actual_text: "😀a" }, "Correct"],
  [span(1, 2, "a", "", { expected_after: "bc" }), { check: "expected_after", actual_text: "b" }, "Correct"],
  [span(2, 4, "bc", ""), { code: "span_out_of_bounds" }, "end <= 3"],
  [span(-1, 0, "", ""), { code: "span_out_of_bounds" }, "0 <= start"],
  [span(2, 1, "", ""), { code: "span_out_of_bounds" }, "start <= end"],
])("explains %j", (operation, diagnostic, detail) => {
  expect(run("😀ab", operation)).toMatchObject({
    diagnostic: { ...diagnostic, buffer_length: 3 },
    failure_detail: expect.stringContaining(detail),
  });
});

describe("near misses", () => {
  const block = (n: number) =>
    `def handler_${n}(request):\n    value = lookup("key_${n * 7}", request)\n    if value > ${n % 97}:\n        return render("page 😀", value)\n    return None\n`;
  const blocks = Array.from({ length: 8000 }, (_, n) => block(n));
  const file = blocks.join("");
  const wanted = blocks.slice(7001, 7007).join("");

  test.each<[string, (text: string) => string]>([
    ["indentation", (text) => text.replaceAll("    ", "  ")],
    ["tabs", (text) => text.replaceAll("    ", "\t")],
    ["trailing space", (text) => text.replaceAll("\n", " \n")],
    ["smart quotes", (text) => text.replace(/"(.*?)"/g, "“$1”")],
    ["case", (text) => text.toUpperCase()],
    ["a typo", (text) => text.replace("handler_7003", "hadnler_7003")],
    ["a typo at each end", (text) => `x${text.slice(1, -2)}x\n`],
    ["a missing line", (text) => text.split("\n").toSpliced(13, 1).join("\n")],
    ["an extra line", (text) => text.split("\n").toSpliced(13, 0, "    log(value)").join("\n")],
  ])("finds 30 lines deep in 1 MB that differ by %s", (_name, spoil) => {
    expect(missesOf(file, spoil(wanted))[0]).toMatchObject({ text: wanted, line: 35_006 });
  });

  test.each([
    ["def hanlder_6543(request):", "def handler_6543(request):"],
    ["lookup('key_4907', reqest)", 'lookup("key_4907", request)'],
    ["handlr_7777", "handler_7777"],
  ])("finds the short typo %s", (sent, text) => {
    expect(missesOf(file, sent)[0].text).toBe(text);
  });

  test.each([
    ["if ok:\n\tgo()\n", "if ok:\n    go()", "if ok:\n\tgo()", "U+0009 (tab) where the match has U+0020"],
    ["a\n\tgo()  \nb", "  go()\n", "\tgo()  \n", "U+0009"],
    ["x = cafe\u0301;", "café", "cafe\u0301", "U+0065"],
    ["a\u00A0b", "a b", "a\u00A0b", "U+00A0"],
    ["say hello 😀!", "say hello 😁", "say hello 😀", "U+1F600"],
    [
      "if a:\n  prepare(all, things)\n  finish(the_work)\n",
      "if a:\n  finish(the_work)",
      "if a:\n  prepare(all, things)\n  finish(the_work)",
      "U+0070",
    ],
    ["Path: PathLike;\nand so on\npath: PathLike;", "path: PatLike", "path: PathLike", "U+0068"],
    ["  return total;", "  eturn total;", "  return total;", "U+0072"],
    ["x = 1\nreturn x\n", "retrun", "return", "U+0075"],
  ])("in %j names the difference from %j", (buffer, sent, text, difference) => {
    expect(missesOf(buffer, sent)[0]).toMatchObject({ text, difference: expect.stringContaining(difference) });
  });

  test.each(["SELECT name FROM users", "zebra", "def completely_other(thing):", "\t"])("offers none for %j", (sent) => {
    expect(missesOf(file, sent)).toEqual([]);
  });

  test("one with several copies comes with its index", () => {
    const [, second] = missesOf("Total = 1\n\n# and then\nTotal = 1\n", "total = 1");
    expect(second).toMatchObject({ text: "Total = 1", line: 4, occurrence_index: 2 });
  });

  test("stays within a range, and counts from the buffer's start", () => {
    const { diagnostic } = absentDiagnostic("😀Total\nTotal\nTotal", "total", { start: 8, end: 13 });
    expect(diagnostic.near_misses).toMatchObject([{ start: 7, end: 12, line: 2 }]);
    expect(diagnostic.failure_context).toMatchObject({ start: 7, end: 12, text: "Total" });
  });

  test("any one wrong character is forgiven", () => {
    const text = blocks.slice(0, 20).join("");
    const points = [...text];
    return fc.assert(
      fc.property(fc.nat(points.length - 400), fc.integer({ min: 24, max: 400 }), fc.nat(), (start, length, at) => {
        const sent = points.slice(start, start + length).with(at % length, "§");
        const [{ text: found, occurrence_index }] = missesOf(text, sent.join(""));
        expect(run(text, match(found, "", { occurrence_index })).ok).toBe(true);
        expect(Math.abs(found.replace(/\s/g, "").length - sent.join("").replace(/\s/g, "").length)).toBeLessThan(3);
      }),
      { numRuns: 20 },
    );
  });
});

describe("4 MiB of periodic text", () => {
  const text = "a".repeat(4 * 1024 * 1024);
  const long = "a".repeat(1024 * 1024);

  test.each([
    ["match_ambiguous", match(long, "")],
    ["match_absent", match(`${long}b${long}`, "")],
    ["match_absent", match(`${"a".repeat(9000)}b`, "")],
    ["disambiguation_invalid", match("a", "", { anchor_before: long, anchor_after: `${long}b` })],
    ["span_expected_text_mismatch", span(0, text.length, long, "")],
  ])("gives a small %s", (code, operation) => {
    const verdict = rejected(run(text, operation));
    expect(verdict.code).toBe(code);
    expect(JSON.stringify(verdict).length).toBeLessThan(20_000);
  });

  test("anchors can single out one copy", () => {
    const operation = match(long, "b", { anchor_before: long, anchor_after: long + long });
    expect(accepted(run(text, operation)).changes[0].span_start).toBe(long.length);
  });
});
