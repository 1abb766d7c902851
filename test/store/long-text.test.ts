import { expect, test } from "vitest";
import { LongText, longRequest } from "../../src/store/long-text.ts";

test.each(["", "a", "ab", "abc", "€".repeat(32_769), "a".repeat(65_537), `é${"😀".repeat(40_000)}`])(
  "a request holds its long text as base64 (%#)",
  (text) => {
    const body = longRequest([
      ["select $1", ["é"]],
      ['select "é", $1, $2, $3', [7, LongText.of(text), undefined]],
    ]);
    const sent = [...body.pieces()].join("");
    expect(body.bytes).toBe(Buffer.byteLength(sent));
    expect(JSON.parse(sent)).toEqual({
      queries: [
        { query: "select $1", params: ["é"] },
        { query: 'select "é", $1, $2, $3', params: ["7", Buffer.from(text).toString("base64"), null] },
      ],
    });
  },
);

test("a request of over 32 MB is refused before it is built", () => {
  const text = LongText.of("x".repeat(1_000_000));
  expect(longRequest([["", Array(23).fill(text)]])?.bytes).toBeLessThan(32_000_000);
  expect(() => longRequest([["", Array(24).fill(text)]])).toThrow("too_large_to_send");
});
