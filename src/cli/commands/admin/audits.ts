import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import * as z from "zod";
import { adminRequest, tenantId } from "../../remote/admin.ts";
import type { AdminOptions } from "../../remote/endpoint.ts";
import { parseReply } from "../../remote/request.ts";
import { counted, EXIT, printResult, showProgress, table } from "../../terminal/output.ts";
import { operatorCommand } from "../options.ts";

const FAILURE_COLUMNS = ["tenant_id", "target_file_id", "failure_reason"];
const COLUMNS = ["tenant_id", "target_file_id", "status", "verified_version", "checked_at", "failure_reason"];

/** A pass gives no verdict while it is inside one long history, or while another pass holds what is left. */
const IDLE_PASSES = 60;
const IDLE_PAUSE_MS = 1000;

const rows = z.looseObject({}).array();
const resultsPage = z.object({ audits: rows, next_cursor: z.string().nullable() });
const passReply = z.object({ checked: z.int(), remaining: z.int(), failed: rows });
type Pass = z.infer<typeof passReply>;

const list = operatorCommand("list")
  .description("list each file's latest audit result")
  .option("--tenant <tenant>", "only this tenant's, by id or name")
  .option("--failed", "only failures")
  .action(async (options: AdminOptions & { tenant?: string; failed?: boolean }) => {
    const query = new URLSearchParams({ limit: "1000" });
    if (options.tenant !== undefined) query.set("tenant_id", await tenantId(options, options.tenant));
    if (options.failed) query.set("status", "failed");
    const audits: z.infer<typeof rows> = [];
    for (;;) {
      const page = parseReply(resultsPage, await adminRequest(options, `audits?${query}`));
      audits.push(...page.audits);
      if (page.next_cursor === null) break;
      query.set("cursor", page.next_cursor);
    }
    printResult(options.json, { status: "ok", audits }, table(audits, COLUMNS));
  });

const run = operatorCommand("run")
  .description("run audit passes until no file waits; exit with 1 if any file fails")
  .option("--full", "replay every file from its import")
  .action(async (options: AdminOptions & { full?: boolean }) => {
    const { checked, failed, remaining } = await runPasses(options, options.full === true);
    const status = statusOf(failed.length, remaining);
    printResult(options.json, { status, checked, remaining, failed }, [
      ...(failed.length > 0 ? table(failed, FAILURE_COLUMNS) : []),
      `Checked ${counted(checked, "file")}. ${counted(failed.length, "failure")}.`,
      ...(remaining > 0 ? [`${remaining} still wait. Run it again, without --full.`] : []),
    ]);
    if (status !== "ok") process.exitCode = EXIT.needsAttention;
  });

export const auditsCommand = new Command("audits")
  .description("run replay audits, and list their results")
  .addCommand(list)
  .addCommand(run);

/** The last pass, with the count of files that all of them checked. */
async function runPasses(options: AdminOptions, startsSweep: boolean): Promise<Pass> {
  const runPass = async (full: boolean): Promise<Pass> =>
    parseReply(passReply, await adminRequest(options, "audits", { body: { full } }));
  let pass = await runPass(startsSweep);
  let { checked } = pass;
  let idle = 0;
  while (pass.remaining > 0 && idle < IDLE_PASSES) {
    showProgress(`Auditing: ${checked} checked, ${pass.remaining} waiting`);
    if (idle > 0) await sleep(IDLE_PAUSE_MS);
    pass = await runPass(false);
    checked += pass.checked;
    idle = pass.checked > 0 ? 0 : idle + 1;
  }
  return { ...pass, checked };
}

function statusOf(failures: number, remaining: number): "failed" | "incomplete" | "ok" {
  if (failures > 0) return "failed";
  return remaining > 0 ? "incomplete" : "ok";
}
