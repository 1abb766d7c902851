// Invariants 1 and 3 need no database: see test/core/record/laws.test.ts and test/core/record/replay/entry.test.ts.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { anyTransaction, oracle, PROFILES, validTransaction } from "../../core/record/oracle.ts";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { FULL, hashOf, importTarget, storedState } from "../../support/targets.ts";

const service = useService();

test("invariant 2: a transaction changes text, version, hash and ledger together, or only logs", async () => {
  const agent = await service.newAgent(FULL);
  const outcomes = new Set<string>();
  const lastFails = validTransaction.map(([text, operations]): [string, typeof operations] => [
    text,
    [...operations, { op: "match", match: "never there", replace: "" }],
  ]);
  const guard = fc.constantFrom({}, {}, {}, { expected_target_version: 1 }, { expected_current_hash: hashOf("other") });
  await fc.assert(
    fc.asyncProperty(
      fc.oneof(anyTransaction, validTransaction, lastFails),
      guard,
      async ([text, operations], wrong) => {
        const target = await importTarget(agent, text);
        const before = await storedState(service, target.id);
        const reply = await target.submit("submit_operations", { operations, ...wrong });
        const applied = oracle(before.text, operations, PROFILES["patchdiff-mvp-0.5.0"]).text;
        const after = Object.keys(wrong).length === 0 ? applied : undefined;

        expect(reply.status).toBe(after === undefined ? "rejected" : "accepted");
        const change = after !== undefined && {
          text: after,
          version: 1,
          hash: hashOf(after),
          facts: operations.length,
        };
        expect(await storedState(service, target.id)).toEqual({ ...before, attempts: 1, ...change });
        outcomes.add(reply.diagnostic?.validation_stage ?? "accepted");
      },
    ),
    { numRuns: 40 },
  );
  expect(outcomes).toEqual(new Set(["accepted", "precondition_guard", "transaction_applicability"]));
});

test("invariant 4: a request key runs once, repeats its outcome, and refuses any other request", async () => {
  const agent = await service.newAgent(FULL);
  const outcomes = new Set<string>();
  const request = fc.record({
    key: fc.constantFrom("a", "b", "c"),
    guard: fc.nat(1),
    match: fc.constantFrom("end", "end", "absent"),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(request, { minLength: 6, maxLength: 10 }), async (requests) => {
      const target = await importTarget(agent, "end");
      const bound = new Map<string, { sent: string; reply: Json }>();
      const loggedKeys: (string | null)[] = [];
      let version = 0;
      for (const { key, guard, match } of requests) {
        const reply = await target.edit(match, "+end", { expected_target_version: guard, client_request_id: key });
        const [sent, prior] = [`${guard} ${match}`, bound.get(key)];
        if (!prior) {
          const applies = guard === version && match === "end";
          expect(reply).toMatchObject({ status: applies ? "accepted" : "rejected", deduplicated: false });
          if (applies) version++;
          bound.set(key, { sent, reply });
          loggedKeys.push(key);
        } else if (prior.sent === sent) {
          expect(reply).toEqual({ ...prior.reply, deduplicated: true });
          outcomes.add(`repeated ${reply.status}`);
        } else {
          expect(reply).toMatchObject({
            failure_reason: "context_invalid",
            diagnostic: { code: "request_key_conflict" },
          });
          loggedKeys.push(null);
          outcomes.add("conflict");
        }
      }
      expect(await storedState(service, target.id)).toMatchObject({ version, text: `${"+".repeat(version)}end` });
      expect((await target.log()).map((entry) => entry.client_request_id)).toEqual(loggedKeys);
    }),
    { numRuns: 15 },
  );
  expect(outcomes).toEqual(new Set(["repeated accepted", "repeated rejected", "conflict"]));
});
