import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { hasSandbox } from "../local/has-sandbox.ts";
import { packageRoot } from "../paths.ts";
import { type Call, quote, type Reply, report, type Stage } from "./stage.ts";

const FILES = {
  "shipping.mjs": `export function cost(kilos) {
  return 5 + 2 * kilos;
}

export function label(name) {
  return name;
}
`,
  "test.mjs": `import { cost, label } from "./shipping.mjs";

function expect(what, found, wanted) {
  if (found === wanted) return console.log("ok", what);
  console.log(\`FAILED \${what}: got \${found}, expected \${wanted}\`);
  process.exitCode = 1;
}

expect("a light parcel", cost(1), 7);
expect("a heavy parcel", cost(20), 45);
expect("a label", label("Ada"), "Ada");
`,
};
const PATIENCE_MS = 120_000;

const readFiles = z.tuple([z.object({ rev: z.string(), text: z.string() })]);
const changes = z.object({ position: z.int(), key_name: z.string(), intent: z.string() }).array();

/** From two agents' edits to a main that has passed its tests, with no person involved. */
export async function showTeamwork(stage: Stage, workdir: string): Promise<void> {
  const person = await stage.connect({ name: "you" });
  const files = Object.entries(FILES).map(([path, content]) => ({ path, content }));
  await person("commit", { intent: "Start the project", files }, "accepted");
  await stage.setRules({ required_checks: ["test"], auto_merge: true });
  await using _runner = await startRunner(stage, workdir);
  console.log('\n1. Push a project, require the check "test" for every merge, and start a runner that offers it.');

  const ann = await stage.connect({ name: "ann", branches_only: true });
  const bob = await stage.connect({ name: "bob", branches_only: true });
  const discount = await edit(ann, "Discount parcels over 20 kg", "2 * kilos", "(kilos >= 20 ? 1.5 : 2) * kilos");
  report("2. Ann adds a discount. Her key writes only her own branch.", discount, ["branch", "opened"]);
  const trim = await edit(bob, "Trim the names on labels", "return name;", "return name.trim();");
  report("3. Bob changes the same file, on his.", trim, ["branch", "opened"]);

  const failed = await ann("check", { name: "test" }, "ok");
  report("4. Ann runs the tests, and reads the failure.", failed, ["state", "exit_code"]);
  quote(String(failed.output));
  await edit(ann, "Leave out parcels of exactly 20 kg", "kilos >= 20", "kilos > 20");
  report("5. She mends it, and runs them again.", await ann("check", { name: "test" }, "ok"), ["state", "exit_code"]);

  report("6. Bob asks to merge.", await bob("branch", { action: "merge" }, "ok"), ["branch", "state"]);
  const asked = await ann("branch", { action: "merge", message: "Discount parcels over 20 kg" }, "ok");
  report("7. So does Ann.", asked, ["branch", "state"]);
  report("8. The queue tests Bob's branch, and lands it.", await outcomeOf(bob), ["branch", "state"]);
  const landed = await outcomeOf(ann);
  report("9. It updates Ann's from main, tests the two together, and lands it.", landed, ["branch", "state"]);

  console.log("\n10. Main has both changes, each as one changeset.\n");
  const history = changes.parse((await person("history", {}, "ok")).changes);
  for (const { position, key_name, intent } of history.reverse()) console.log(`   ${position} ${key_name}: ${intent}`);
  console.log();
  quote((await readSource(person)).text);
}

async function readSource(call: Call): Promise<{ rev: string; text: string }> {
  return readFiles.parse((await call("read", { files: [{ path: "shipping.mjs" }] }, "ok")).files)[0];
}

async function edit(call: Call, intent: string, match: string, replace: string): Promise<Reply> {
  const { rev } = await readSource(call);
  return call("commit", { intent, files: [{ path: "shipping.mjs", rev, edits: [{ match, replace }] }] }, "accepted");
}

async function outcomeOf(call: Call): Promise<Reply> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(250)) {
    const branch = await call("branch", { action: "diff" }, "ok");
    if (branch.state !== "queued") return branch;
  }
  assert.fail("The branch is still queued.");
}

async function startRunner(stage: Stage, workdir: string): Promise<AsyncDisposable> {
  const key = await stage.createKey({ name: "ci", runner: true });
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    PATCHDIFF_URL: stage.url,
    PATCHDIFF_API_KEY: key,
  };
  const args = [join(packageRoot, "bin/patchdiff.js"), "runner", workdir, "--check", "test=node test.mjs"];
  // The only code that it runs is the demo's own.
  if (!hasSandbox()) args.push("--no-sandbox");
  const runner = spawn(process.execPath, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(runner, "exit");
  let notes = "";
  const serving = new Promise<true>((resolve) =>
    runner.stderr.on("data", (chunk) => {
      notes += chunk;
      if (notes.includes("Serving")) resolve(true);
    }),
  );
  assert.equal(await Promise.race([serving, ended]), true, `The runner did not start: ${notes}`);
  return {
    [Symbol.asyncDispose]: async () => {
      runner.kill();
      await ended;
    },
  };
}
