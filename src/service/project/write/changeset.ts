import { NEW_KEY_ADVICE } from "../../../core/diagnose/verdict.ts";
import { encodingProblem } from "../../../core/text/encoding.ts";
import type { Pushed } from "../../../store/commit.ts";
import type { LoadRequest } from "../../../store/load.ts";
import type { Caller } from "../../caller.ts";
import type { State } from "../../commit/state.ts";
import { type PlannedWrite, unchangedWrite } from "../../commit/writes.ts";
import { brokenBranchRule } from "../../failures.ts";
import { type Failure, failure, isFailure, type Reply } from "../../replies.ts";
import { viewNameOf } from "../view.ts";
import { positionConflict, runAttempt, type Verdict } from "./attempt.ts";
import type { FileChange } from "./file-change.ts";
import { receiptOf } from "./receipts.ts";
import { branchTurn, onBranch, onMain, storeOfNoBranch, type Workspace } from "./workspace.ts";

/** What `commit` and `revert` have in common. */
export interface ChangesetRequest {
  project?: string;
  branch?: string;
  intent: string;
  client_request_id?: string;
  dry_run?: boolean;
  expected_position?: number;
  pushed?: Pushed;
  /** A push opens a branch only if it says so, and at this position of main. */
  opens_at?: number;
}

export interface Proposal {
  tool: "commit" | "revert";
  load: LoadRequest & { project: string };
  /** `source` is the project or the branch's store. A rejection is logged; any other failure leaves no trace. */
  plan(state: State, source: string): Promise<FileChange[] | Failure>;
}

/** Changes files on main or on a branch: all of them or none. */
export function runChangeset(caller: Caller, request: ChangesetRequest, proposal: Proposal): Reply | Promise<Reply> {
  const { tool, load } = proposal;
  const { project } = load;
  const name = viewNameOf(caller, request);
  const attempt = { tool, request, intent: request.intent };
  if (name.branch === undefined) {
    if (caller.key.branches_only) return brokenBranchRule("branch_required");
    return runAttempt(caller, {
      ...attempt,
      load,
      refused: (state) => ({ project, files: namedFiles(load, state.targets) }),
      decide: (state) => decide(request, proposal, onMain(project, state, request.expected_position)),
    });
  }
  const branchName = { project, branch: name.branch };
  return runAttempt(caller, {
    ...attempt,
    load: { project, targets: [] },
    turn: branchTurn(branchName),
    refused: () => ({ project: storeOfNoBranch(project), files: namedFiles(load, []) }),
    decide: async (recorded) => {
      const opened = await onBranch(caller, branchName, load, recorded, request.pushed && request);
      return opened.ok ? decide(request, proposal, opened.workspace) : { reply: opened.failure };
    },
  });
}

export async function decide(
  request: ChangesetRequest,
  { load, plan }: Proposal,
  workspace: Workspace,
): Promise<Verdict> {
  const { state, source } = workspace;
  const outcome =
    checkIntent(request) ?? positionConflict(request.expected_position, state.position) ?? (await plan(state, source));
  if (isFailure(outcome)) {
    if (outcome.status !== "rejected") return { reply: outcome };
    const contents = workspace.rejected(namedFiles(load, state.targets));
    return { reply: { ...outcome, ...workspace.fields }, contents };
  }
  const { contents, fields } = workspace.accepted(outcome.map(({ write }) => write));
  const heading = request.dry_run ? { status: "preview", ...workspace.fields } : { status: "accepted", ...fields };
  return { reply: { ...heading, ...receiptOf(outcome) }, contents: { ...contents, reverts: load.reverts } };
}

function checkIntent({ intent }: ChangesetRequest): Failure | undefined {
  const problem = encodingProblem({ intent });
  if (!problem) return undefined;
  return failure("rejected", "target_encoding_invalid", `${problem.detail} ${NEW_KEY_ADVICE}`, { failures: [] });
}

/** Every file that a rejected attempt named, so that history shows it there and erasure finds it. */
function namedFiles({ targets, destinations = [] }: LoadRequest, found: State["targets"]): PlannedWrite[] {
  const sources = targets.flatMap((wanted, index) => {
    const target = found[index];
    if (target) return [unchangedWrite(target)];
    return "path" in wanted ? [{ path: wanted.path }] : [];
  });
  const named = new Set(sources.map(({ path }) => path));
  return [...sources, ...destinations.filter((path) => !named.has(path)).map((path) => ({ path }))];
}
