import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import * as z from "zod";
import { type Call, quote, type Reply, report } from "./stage.ts";

const FILENAME = "carriers.py";
const SOURCE = `def quote(parcel):
    return call("quote", parcel, timeout=5)

def ping():
    return call("ping", None, timeout=5)

class Tracker:
    def poll(self, code):
        return call("poll", code, timeout=5)
`;
const SYMBOLS = ["quote", "Tracker.poll"];

const observedScopes = z.array(z.object({ observation_id: z.string(), text: z.string() }));

/** One file through the target tools: a batch, a retry, a stale edit and a replay. */
export async function showBatchEdit(call: Call): Promise<void> {
  const { target_file_id } = await call("initialize_target", { filename: FILENAME, content: SOURCE }, "ok");
  console.log(`\n1. Import ${FILENAME}, where "timeout=5" occurs three times.`);

  const selections = SYMBOLS.map((symbol_name) => ({ symbol_name }));
  const bundle = await call("observe_scope", { target_file_id, selections }, "observed_batch");
  const scopes = observedScopes.parse(bundle.scopes);
  console.log(`\n2. Observe ${SYMBOLS.join(" and ")}. The agent sees only this:\n`);
  for (const { text } of scopes) quote(text);

  const submit = (replace: string, client_request_id: string, expectedStatus: string): Promise<Reply> => {
    const operations = [{ op: "match", match: "timeout=5", replace }];
    const batch = {
      target_file_id,
      intent: "Give slow carriers more time",
      expected_target_version: bundle.target_version,
      expected_current_hash: bundle.target_current_hash,
      observation_bundle_id: bundle.observation_bundle_id,
      groups: scopes.map(({ observation_id }) => ({ observation_id, operations })),
      client_request_id,
    };
    return call("submit_observed_operations", batch, expectedStatus);
  };
  const requestKey = crypto.randomUUID();
  const first = await submit("timeout=30", requestKey, "accepted");
  report("3. Edit both scopes in one transaction.", first, ["change_count", "after_version", "deduplicated"]);
  const retry = await submit("timeout=30", requestKey, "accepted");
  report("4. Send it again, as if the reply had been lost.", retry, ["after_version", "deduplicated"]);
  const stale = await submit("timeout=1", crypto.randomUUID(), "rejected");
  report("5. Send another edit, made against the old version.", stale, ["code", "current_version"]);

  const { content } = await call("export_target", { target_file_id }, "ok");
  const options = { headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(
    `a/${FILENAME}`,
    `b/${FILENAME}`,
    SOURCE,
    String(content),
    undefined,
    undefined,
    options,
  );
  console.log(`\n6. Compare the stored text with the import.\n\n${diff.trimEnd()}`);
  const replay = await call("replay", { target_file_id }, "success");
  report("7. Replay the history from the import.", replay, [
    "accepted_transactions_replayed",
    "materialized_state_matches",
  ]);
}
