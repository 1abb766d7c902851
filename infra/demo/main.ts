// `npm run demo`: two short stories on a throw-away stack, through the official MCP client.
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildBundle } from "../build/bundle.ts";
import { startStack } from "../local/stack.ts";
import { showBatchEdit } from "./batch-edit.ts";
import { openStage } from "./stage.ts";
import { showTeamwork } from "./teamwork.ts";

console.log("Starting the Worker and an empty embedded Postgres...");
await using cleanup = new AsyncDisposableStack();
const folder = cleanup.use(await mkdtempDisposable(join(tmpdir(), "patchdiff-demo-"))).path;
const stack = await startStack({
  bundleDir: await buildBundle(),
  dataDir: join(folder, "data"),
  port: 0,
  log: () => {},
});
cleanup.defer(stack.stop);
const stage = await openStage(stack, cleanup);

console.log("\nOne agent, one file");
await showBatchEdit(await stage.connect({ name: "demo", profile: "full" }));
console.log("\n\nTwo agents, their branches and a runner");
await showTeamwork(stage, join(folder, "runner"));
