import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { useService } from "../support/service.ts";
import { FULL, hashOf, importTarget, targetVia } from "../support/targets.ts";

const service = useService({ engine: "pglite" });

const library = readFileSync(new URL("../../node_modules/zod/src/v4/core/schemas.ts", import.meta.url), "utf8");
const source = (name: string, limit: number, tail = "") =>
  `// 👩‍🔬 ${name}\n${library}\nexport const 𝒍imit = ${limit}; // 🏁\n${tail}`;
const crlf = (text: string) => text.replaceAll("\n", "\r\n");

test.each(["2025-11-25", "2026-07-28"] as const)(
  "a client of %s edits a large CRLF file in all three formats, and it outlives a restart",
  async (revision) => {
    expect(Buffer.byteLength(library)).toBeGreaterThan(100_000);
    const agent = await service.newAgent(FULL, { revision });
    const target = await importTarget(agent, crlf(source("draft", 1)), "schemas.ts");

    const first = await target.edit("🔬 draft\r\n", "🔬 final\r\n");
    expect(first).toMatchObject({ status: "accepted", after_version: 1, after_hash: hashOf(source("final", 1)) });

    const [{ end }] = (await target.call("find_occurrences", { text: "𝒍imit = " })).occurrences;
    expect(end).toBe([...source("final", 1)].length - [..."1; // 🏁\n"].length);
    const second = await target.call("submit_operations", {
      intent: "Raise the limit",
      expected_current_hash: first.after_hash,
      operations: [{ op: "span", start: end, end: end + 1, expected_text: "1", replace: "20" }],
    });
    expect(second).toMatchObject({ status: "accepted", after_version: 2, after_hash: hashOf(source("final", 20)) });

    const expected = source("final", 20, "// 🎉\n");
    const replacement = { expected_target_version: 2, replacement: crlf(expected), client_request_id: "third" };
    const third = await target.submit("submit_replacement", replacement);
    expect(third).toMatchObject({ status: "accepted", after_version: 3, after_hash: hashOf(expected) });
    expect(await target.call("save")).toMatchObject({ status: "saved", version: 3 });

    await service.restart();
    const again = targetVia(await service.connect(agent.key, { revision }), target.id);
    expect(await again.text("original_eol")).toBe(crlf(expected));
    expect(await again.text()).toBe(expected);
    expect(await again.call("replay")).toMatchObject({
      status: "success",
      accepted_transactions_replayed: 3,
      reconstructed_hash: hashOf(expected),
      materialized_state_matches: true,
    });
    expect(await again.submit("submit_replacement", replacement)).toEqual({ ...third, deduplicated: true });
    expect((await again.log()).map((entry) => [entry.protocol_version, entry.runtime_version])).toEqual([
      ["patchdiff-tx/1", "patchdiff-mvp-0.2.2"],
      ["patchdiff-tx/2", "patchdiff-mvp-0.3.0"],
      ["patchdiff-tx/3", "patchdiff-mvp-0.4.0"],
    ]);
  },
  180_000,
);
