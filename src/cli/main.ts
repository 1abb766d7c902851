import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { hasCode, Refusal } from "./terminal/errors.ts";
import { EXIT, printNote, printResult } from "./terminal/output.ts";

const COMMANDS = new Map<string, () => Promise<Command>>([
  ["up", async () => (await import("./commands/up.ts")).upCommand],
  ["connect", async () => (await import("./commands/connect.ts")).connectCommand],
  ["serve", async () => (await import("./commands/serve.ts")).serveCommand],
  ["push", async () => (await import("./commands/sync.ts")).pushCommand],
  ["pull", async () => (await import("./commands/sync.ts")).pullCommand],
  ["diff", async () => (await import("./commands/diff.ts")).diffCommand],
  ["log", async () => (await import("./commands/log.ts")).logCommand],
  ["show", async () => (await import("./commands/log.ts")).showCommand],
  ["revert", async () => (await import("./commands/revert.ts")).revertCommand],
  ["branch", async () => (await import("./commands/branch.ts")).branchCommand],
  ["verify", async () => (await import("./commands/verify.ts")).verifyCommand],
  ["runner", async () => (await import("./commands/runner.ts")).runnerCommand],
  ["mirror", async () => (await import("./commands/mirror.ts")).mirrorCommand],
  ["admin", async () => (await import("./commands/admin/admin.ts")).adminCommand],
  ["git-remote", async () => (await import("./commands/git-remote.ts")).gitRemoteCommand],
]);

const program = new Command("patchdiff")
  .description("Get a repository into PatchDIFF, and the agents' work back out.")
  .version(manifest.version)
  .addHelpText(
    "after",
    "\nExit codes: 0 done; 1 conflicts, or history that fails verification; 2 the command could not do its work.",
  );
// Only the help, and a mistyped name, need all of them.
const named = COMMANDS.get(process.argv[2] ?? "");
for (const load of named ? [named] : COMMANDS.values()) {
  const command = await load();
  program.addCommand(command, { hidden: command.name() === "git-remote" });
}
throwOnMisuse(program);

// A reader such as `head` may leave early.
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") ? process.exitCode : EXIT.failed));

await program.parseAsync().catch(reportFailure);

/** Commander would exit with 1, which here means conflicts. */
function throwOnMisuse(command: Command): void {
  command.exitOverride().showHelpAfterError("Add --help to see the usage.").commands.forEach(throwOnMisuse);
}

function reportFailure(error: Error): void {
  const fromParser = error instanceof CommanderError;
  if (fromParser && error.exitCode === 0) return;
  process.exitCode = EXIT.failed;
  if (!fromParser) printNote(`patchdiff: ${error.message}`);
  if (!process.argv.includes("--json")) return;
  printResult(true, { status: "failed", code: codeOf(error), failure_detail: error.message }, []);
}

function codeOf(error: Error): string {
  if (error instanceof Refusal) return error.code;
  return error instanceof CommanderError ? "invalid_argument" : "command_failed";
}
