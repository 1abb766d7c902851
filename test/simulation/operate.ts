import type { Json } from "../support/mcp-client.ts";
import { acknowledgement, type Operation } from "./journal.ts";
import type { Tally } from "./tally.ts";
import { type Turn, WRITES, type Write } from "./writes.ts";

const AT_ONCE = "call sent to both stacks at once";
const AGAIN = "call sent again after its reply";
export const CLIENT_FAULTS = [AT_ONCE, AGAIN];

const WEIGHTS = Object.fromEntries(Object.entries(WRITES).map(([kind, [weight]]) => [kind, weight]));

/** Plans one write, sees it through to a reply, and enters it in the journal. */
export async function operate(turn: Turn, faults: Tally): Promise<Operation> {
  for (;;) {
    const kind = turn.random.weighted(WEIGHTS);
    const write = await WRITES[kind]?.[1](turn);
    if (!write) continue;
    const { tool: _tool, args: _args, ...asked } = write;
    const operation = { name: turn.name, kind, ...asked, replies: await send(turn, write, faults) };
    turn.journal.push(operation);
    await tellOthers(turn, operation, write);
    return operation;
  }
}

export async function send(
  { client, random }: Pick<Turn, "client" | "random">,
  { tool, args }: Pick<Write, "tool" | "args">,
  faults: Tally,
): Promise<Json[]> {
  if (args.client_request_id && random.chance(0.05)) {
    faults.add(AT_ONCE);
    return Promise.all(client.callEveryStack(tool, args));
  }
  const reply = await client.call(tool, args);
  if (!(args.client_request_id && random.chance(0.02))) return [reply];
  faults.add(AGAIN);
  return [reply, await client.call(tool, args)];
}

async function tellOthers({ board, client }: Turn, operation: Operation, { tool, args }: Write) {
  const reply = acknowledgement(operation);
  for (const [index, effect] of operation.effects.entries()) {
    const { file, create } = effect;
    if (!reply) {
      // A rival's acceptance reaches the board by itself, unless that rival is still retrying.
      if (operation.replies[0].code !== "target_version_mismatch") continue;
      const known = board.live().find((view) => view.file === file);
      if (known && known.version < operation.replies[0].current_version) board.doubt(file);
    } else if (tool === "revert") {
      board.doubt(file);
    } else if (create) {
      const listed = tool === "commit" ? await client.call("history", { changeset_id: reply.changeset_id }) : undefined;
      const made = listed?.changes?.[0].files.find(({ path }: Json) => path === create.path) ?? reply;
      const inProject = tool === "commit" || args.project !== undefined;
      if (made.target_file_id) board.add({ file, id: made.target_file_id, inProject, version: 0, ...create });
    } else if (tool !== "save") {
      board.follow(effect, reply.files?.[index].rev ?? `${reply.after_version}-${reply.after_hash.slice(0, 8)}`);
    }
  }
}
