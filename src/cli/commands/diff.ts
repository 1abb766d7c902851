import { once } from "node:events";
import { unifiedDiff } from "../../core/change/unified-diff.ts";
import { lineSplices } from "../sync/merge-text.ts";
import { type MergeOptions, StaleError, winnerOf } from "../sync/model.ts";
import { openProject } from "../sync/open-project.ts";
import { planSync } from "../sync/plan.ts";
import { contentAfter } from "../sync/receive.ts";
import { checkoutRoot } from "../sync/root.ts";
import { withSession } from "../sync/session.ts";
import { type Step, type Texts, withTexts } from "../sync/texts.ts";
import { EXIT, printable, printableLines, printNote, printResult, showProgress } from "../terminal/output.ts";
import { mergeCommand } from "./options.ts";

export const diffCommand = mergeCommand("diff")
  .summary("show what a pull would change, as a patch")
  .description("Print what a pull would change in the folder, as a patch that `git apply` takes there.")
  .action(async (dir: string | undefined, options: MergeOptions) => {
    const root = checkoutRoot(dir);
    const project = await openProject(options, root);
    const checkout = { root, project, sender: "remote", winner: winnerOf(options), dryRun: true } as const;
    const { session, plan } = await withSession(checkout, async (session) => ({
      session,
      plan: await planSync(session),
    }));

    let diff = "";
    try {
      for await (const batch of withTexts(session, plan.changes)) {
        const patches = batch.map(([step, texts]) => patchOf(step, texts)).join("");
        if (options.json) diff += patches;
        else await printPatches(patches);
      }
    } catch (error) {
      // Printed patches cannot be taken back, so there is no second round.
      throw error instanceof StaleError ? new Error(`${error.message} The patch is incomplete; run it again.`) : error;
    }
    const { conflicts, skipped } = plan;
    const status = conflicts.length > 0 ? "conflicts" : "ok";
    printResult(options.json, { status, project: project.name, diff, conflicts, skipped }, []);
    for (const { path, reason } of options.json ? [] : [...skipped, ...conflicts]) {
      printNote(printable(`Left out ${path}: ${reason}`));
    }
    if (conflicts.length > 0) process.exitCode = EXIT.needsAttention;
  });

/** From bytes to bytes rather than between LF texts, or git would not find the context in a CRLF file. */
function patchOf(step: Step, texts: Texts): string {
  const { local, result } = step;
  const file = {
    beforePath: local?.path ?? null,
    afterPath: result?.path ?? null,
    beforeExecutable: local?.executable,
    afterExecutable: result?.executable,
  };
  return unifiedDiff(file, texts.raw, lineSplices(texts.raw, result ? contentAfter(step, result, texts) : ""));
}

async function printPatches(patches: string): Promise<void> {
  showProgress("");
  const shown = process.stdout.isTTY ? printableLines(patches.replaceAll("\r\n", "\n")) : patches;
  if (!process.stdout.write(shown)) await once(process.stdout, "drain");
}
