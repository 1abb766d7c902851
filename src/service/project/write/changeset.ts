import { NEW_KEY_ADVICE } from "../../../core/diagnose/verdict.ts";
import { KEY_CONFLICT_DETAIL } from "../../../core/judge/judge.ts";
import { canonicalJson } from "../../../core/record/canonical-json.ts";
import { fingerprint } from "../../../core/record/submission.ts";
import { escapedIfUnstorable } from "../../../core/text/canonical.ts";
import { encodingProblem } from "../../../core/text/encoding.ts";
import type { LoadRequest } from "../../../store/load.ts";
import type { Caller } from "../../caller.ts";
import { recall } from "../../commit/request-keys.ts";
import type { State } from "../../commit/state.ts";
import { type Decide, rehearse, transact } from "../../commit/transact.ts";
import { type PlannedWrite, unchangedWrite } from "../../commit/writes.ts";
import { type Failure, failure, isFailure, type Reply } from "../../replies.ts";
import type { FileChange } from "./file-change.ts";
import { receiptOf } from "./receipts.ts";

/** What `commit` and `revert` have in common. */
export interface ChangesetRequest {
  project?: string;
  intent: string;
  client_request_id?: string;
  dry_run?: boolean;
  expected_position?: number;
}

export interface Proposal {
  tool: "commit" | "revert";
  load: LoadRequest & { project: string };
  /** A rejection is logged; any other failure leaves no trace. */
  plan(state: State, changesetId: string): Promise<FileChange[] | Failure>;
}

/** Runs a project write: all of its files or none, once for each request key. */
export function runChangeset(
  caller: Caller,
  request: ChangesetRequest,
  { tool, load, plan }: Proposal,
): Promise<Reply> {
  const { project } = load;
  const { client_request_id, dry_run, ...sent } = request;
  const requestKey =
    client_request_id === undefined || dry_run
      ? undefined
      : { request_scope: `key ${caller.key.key_id} in ${project}`, client_request_id };
  const print = requestKey && fingerprint({ ...sent, project, tool });

  const decide: Decide = async (state) => {
    const recalled = print === undefined ? undefined : recall(state, print);
    if (recalled && recalled !== "conflict") return { reply: withOwnPosition(recalled, state) };
    const changeset_id = crypto.randomUUID();
    const outcome = recalled
      ? keyConflict()
      : (checkIntent(request) ?? checkPosition(request, state) ?? (await plan(state, changeset_id)));
    if (isFailure(outcome) && outcome.status !== "rejected") return { reply: outcome };

    const identity = { changeset_id: dry_run ? null : changeset_id, deduplicated: false, position: state.position };
    const intent = escapedIfUnstorable(request.intent);
    // A conflict is logged under no key, so that the first binding stays.
    const changeset = { changeset_id, project, tool, intent, ...(!recalled && { ...requestKey, fingerprint: print }) };
    if (isFailure(outcome)) {
      const rejected = { code: outcome.code, request: canonicalJson(sent), files: namedFiles(load, state) };
      return { reply: { ...outcome, ...identity }, changeset: { ...changeset, status: "rejected", ...rejected } };
    }
    const reverts = load.reverts?.filter((id) => !state.reversions.some((done) => done.changeset_id === id));
    return {
      reply: { status: dry_run ? "preview" : "accepted", ...identity, ...receiptOf(outcome) },
      givesPosition: true,
      changeset: {
        ...changeset,
        status: "accepted",
        reverts,
        seen_position: request.expected_position,
        files: outcome.map(({ write }) => write),
      },
    };
  };
  return (dry_run ? rehearse : transact)(caller, { ...load, ...requestKey }, decide);
}

/** A reply is recorded before its changeset has a position. */
function withOwnPosition(recorded: Reply, { prior }: State): Reply {
  return isFailure(recorded) ? recorded : { ...recorded, position: prior?.position };
}

function checkPosition({ expected_position: expected }: ChangesetRequest, { position }: State): Failure | undefined {
  if (expected === undefined || expected === position) return undefined;
  const detail = `The position is ${position}, not ${expected}. See what changed with since_position in patchdiff_history. ${NEW_KEY_ADVICE}`;
  return failure("rejected", "conflict", detail, { failures: [] });
}

function keyConflict(): Failure {
  const detail = `${KEY_CONFLICT_DETAIL} ${NEW_KEY_ADVICE}`;
  return failure("rejected", "request_key_conflict", detail, { failure_reason: "context_invalid", failures: [] });
}

function checkIntent({ intent }: ChangesetRequest): Failure | undefined {
  const problem = encodingProblem({ intent });
  if (!problem) return undefined;
  return failure("rejected", "target_encoding_invalid", `${problem.detail} ${NEW_KEY_ADVICE}`, { failures: [] });
}

/** Every file that a rejected attempt named, so that history shows it there and erasure finds it. */
function namedFiles({ targets, destinations = [] }: LoadRequest, state: State): PlannedWrite[] {
  const sources = targets.flatMap((wanted, index) => {
    const target = state.targets[index];
    if (target) return [unchangedWrite(target)];
    return "path" in wanted ? [{ path: wanted.path }] : [];
  });
  const named = new Set(sources.map(({ path }) => path));
  return [...sources, ...destinations.filter((path) => !named.has(path)).map((path) => ({ path }))];
}
