import { expect } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { commit } from "../../support/operations.ts";
import type { Agent } from "../../support/service.ts";

export const SECRET = "hunter2";

/** Pastes a secret wherever a caller can put one, around one file. `keyed` are the calls that bound a request key. */
export async function leakSecret(agent: Agent) {
  const keyed: [tool: string, args: Json][] = [];
  async function send(status: string, tool: string, args: object) {
    const request = { intent: `Use ${SECRET}`, client_request_id: crypto.randomUUID(), ...args };
    const reply = await agent.call(tool, request);
    expect(reply, tool).toMatchObject({ status });
    keyed.push([tool, request]);
    return reply;
  }
  const [first, path] = [`${SECRET}.py`, `keys/${SECRET}.py`];
  const content = `def ${SECRET}():\n    return "${SECRET}"\n`;
  const [bystander] = (await commit(agent, [{ path: "kept.txt", content: "one\n" }], { intent: "Innocent" })).files;

  await send("rejected", "commit", { files: [{ path: first, rev: "0-00000000", content }] });
  const mixed = await send("accepted", "commit", {
    files: [
      { path: first, content },
      { path: "kept.txt", rev: bystander.rev, content: "two\n" },
    ],
  });
  const { rev } = mixed.files.find((file: Json) => file.path === first);
  const moved = await send("accepted", "commit", { files: [{ path: first, rev, move_to: path }] });
  await send("accepted", "revert", { changeset_ids: [moved.changeset_id] });
  await send("accepted", "commit", { files: [{ path: first, rev, move_to: path }] });
  await send("rejected", "commit", { files: [{ path, rev, edits: [{ match: `${SECRET}!`, replace: "" }] }] });
  await send("rejected", "commit", { files: [{ path: first, rev, content }] });
  // Neither of these names the file, but their replies do.
  const near = await send("rejected", "commit", {
    intent: "Typo",
    files: [{ path: "keys/hunter.py", rev, content: "" }],
  });
  const clash = await send("rejected", "commit", { intent: "Clash", files: [{ path: "keys", content: "" }] });
  for (const reply of [near, clash]) expect(JSON.stringify(reply)).toContain(SECRET);

  const { target_file_id } = (await agent.call("history", { path })).changes[0].files[0];
  const edits = [{ match: "return", replace: `return "${SECRET}" or`, rationale: SECRET, change_id: SECRET }];
  await send("accepted", "submit_edits", { target_file_id, expected_target_version: 0, edits });
  await send("rejected", "submit_replacement", { target_file_id, expected_target_version: 0, replacement: SECRET });
  const observe = () => agent.call("observe_scopes", { target_file_id, selections: [{ symbol_name: SECRET }] });
  const { snapshot, scopes } = await observe();
  const groups = [
    { observation_id: scopes[0].observation_id, operations: [{ op: "match", match: " or", replace: " and" }] },
  ];
  await send("accepted", "commit_bundle", { snapshot, groups });
  await observe();
  expect(await agent.call("save", { target_file_id })).toMatchObject({ status: "saved" });
  return { targetId: target_file_id as string, path, keyed, mixedChangesetId: mixed.changeset_id as string };
}
