import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson } from "../../../src/core/record/canonical-json.ts";
import { canonicalText } from "../../../src/core/text/canonical.ts";
import { SentText } from "../../../src/core/text/sent-text.ts";

const short = fc.string({ unit: fc.constantFrom("\r", "\n", "\r\n", "a", '"', "😀", "\ud800") });
const raws = fc.tuple(short, fc.constantFrom(1, 1, 1, 9000)).map(([text, times]) => text.repeat(times));

test("its JSON is that of the text as sent, before and after the canonical text is made", () => {
  fc.assert(
    fc.property(raws, (raw) => {
      const content = new SentText(raw);
      const json = JSON.stringify({ content: raw });
      expect(canonicalJson({ content })).toBe(json);
      expect(content.canonical).toBe(canonicalText(raw));
      expect(canonicalJson({ content })).toBe(json);
      expect(content.withBom()).toBe(`\uFEFF${canonicalText(raw)}`);
      expect(canonicalJson({ content })).toBe(json);
    }),
  );
});
