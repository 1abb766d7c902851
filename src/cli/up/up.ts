import { join } from "node:path";
import * as z from "zod";
import type { LocalService } from "../../../infra/local/serve.ts";
import { decodeJson } from "../../core/json/read.ts";
import type { Rules } from "../../core/wire/rules.ts";
import { openService } from "../git-remote/service.ts";
import { printNote } from "../terminal/output.ts";
import { stopSignal, untilAborted } from "../terminal/stop.ts";
import { BranchNews } from "./branch-news.ts";
import { type Child, startChild } from "./child.ts";
import {
  type Asked,
  applyRules,
  lastPlan,
  type OriginFlags,
  originOf,
  type Plan,
  PROJECT,
  planOf,
  savePlan,
} from "./plan.ts";
import { compareWithMain, compareWithOrigin, enterRepository, pointRemoteAt, pushHead } from "./repository.ts";

const routineLine = z.object({ event: z.enum(["request", "audit_pass"]), error: z.undefined().optional() });

/** Runs until it is stopped. */
export async function up(
  asked: Asked,
  following: OriginFlags,
  start: (log: (line: string) => void) => Promise<LocalService>,
): Promise<void> {
  enterRepository();
  const stop = stopSignal();
  let news: BranchNews | undefined;
  await using parts = new AsyncDisposableStack();
  const service = parts.use(
    await start((line) => {
      if (!decodeJson(routineLine, line)) printNote(line);
      news?.lookSoon();
    }),
  );
  const { access, dataDir } = service;
  // From here on, this process and its children find this service, whatever the shell's variables name.
  for (const name of ["PATCHDIFF_URL", "PATCHDIFF_API_KEY", "PATCHDIFF_ADMIN_TOKEN"]) delete process.env[name];
  process.env.PATCHDIFF_DATA_DIR = dataDir;

  try {
    const projectUrl = `${access.url}/${PROJECT}`;
    pointRemoteAt(projectUrl);
    const last = lastPlan(dataDir);
    const plan = { ...planOf(asked, last), origin: originOf(following, last) };
    const children: Child[] = [];
    const begin = async (child: Child): Promise<void> => {
      children.push(parts.use(child));
      await Promise.race([child.ready, ...children.map(({ ended }) => ended), untilAborted(stop)]);
      stop.throwIfAborted();
    };

    // Before the mirror, which may land what is queued.
    const rules = await applyRules(access, plan, last);
    // An origin that the mirror refuses is not kept.
    savePlan(dataDir, { ...plan, origin: plan.origin && last.origin });
    if (plan.origin) {
      const { land, address, branch } = plan.origin;
      const mirrorArgs = ["mirror", `--land=${land}`, ...(branch ? [`--branch=${branch}`] : [])];
      // The address is no argument, since it may hold a password.
      await begin(startChild(mirrorArgs, "Following", { PATCHDIFF_ORIGIN: address }));
    }
    savePlan(dataDir, plan);
    const mainNote = await prepareMain(projectUrl, plan, rules, stop);
    const runnerArgs = ["runner", ".", `--apart=${join(dataDir, "runner")}`, ...plan.runnerArgs];
    await begin(startChild(runnerArgs, "Serving", { PATCHDIFF_FORGE_TOKEN: undefined, PATCHDIFF_ORIGIN: undefined }));

    console.log(greeting(service, mainNote, plan, rules));
    news = parts.use(new BranchNews(service, plan.origin !== undefined));
    if (plan.setupInputs) await startSetup(projectUrl);
    await Promise.race([...children.map(({ ended }) => ended), untilAborted(stop)]);
  } catch (error) {
    if (!stop.aborted) throw error;
  }
}

/** Says how HEAD stands to the project's main, which it fills if nothing else will. */
async function prepareMain(projectUrl: string, plan: Plan, rules: Rules, stop: AbortSignal): Promise<string> {
  const project = await openService(projectUrl);
  const { position } = (await project.refs()).main;
  if (plan.origin) {
    const { value: pushes } = await project.pushes(undefined, 0, position).next();
    return compareWithOrigin(pushes[0].commit);
  }
  if (rules.follows_origin) return "The project follows an origin. Nothing lands without a mirror: add --origin URL.";
  return position === 0 ? pushHead(stop) : compareWithMain(stop);
}

/** So that the person sees it fail, and the first agent need not wait. A runner without a sandbox refuses the call. */
async function startSetup(projectUrl: string): Promise<void> {
  const { project } = await openService(projectUrl);
  await project.call("run", { command: ": install the dependencies", wait_s: 1 });
}

function greeting({ access, dataDir }: LocalService, mainNote: string, plan: Plan, rules: Rules): string {
  const checks = rules.required_checks.join(", ");
  const needs = [
    checks && `a pass of ${checks}`,
    !rules.auto_merge && "your approval",
    plan.origin?.land === "pr" && "a merge on the origin",
  ].filter(Boolean);
  return `
PatchDIFF is up. Ctrl-C stops it.
${mainNote}

  Console       ${access.url}/console
  Its key       ${access.api_key}
  Data          ${dataDir}
  Merges need   ${needs.join(", and ") || "nothing"}
  Dependencies  ${plan.setupInputs ? "from --setup" : "none. To install some, add --setup COMMAND"}

Connect an agent from another terminal. --host also takes codex, cursor, gemini, opencode and vscode.

  claude --mcp-config <(patchdiff connect ann --host claude) --allowedTools mcp__patchdiff
`;
}
