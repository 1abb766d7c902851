import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { z } from "zod";
import { headOf } from "../../core/text/offsets.ts";
import { intent, requestKey } from "../../mcp/definition/fields.ts";
import type { Attempt } from "../../service/console/activity.ts";
import { previewRevert } from "../../service/console/changes.ts";
import { causesOf } from "../../service/console/rejection.ts";
import { revert } from "../../service/project/write/revert.ts";
import { type Failure, failure, invalidArgument, isFailure } from "../../service/replies.ts";
import { parseInput } from "../../web/body.ts";
import type { AppEnv } from "../../web/context.ts";
import { HttpFailure } from "../../web/errors.ts";
import { intentOf } from "../components/attempt-entry.tsx";
import { CauseCard } from "../components/cause-card.tsx";
import { Diff } from "../components/diff.tsx";
import { Layout } from "../components/layout.tsx";
import { Text } from "../components/text.tsx";
import { changesetLink, revertLink } from "../links.ts";
import { diffPosition, parseQuery, readForm } from "../query.ts";
import { requireAttempt } from "./changeset.tsx";
import { mayRevert } from "./session.tsx";

/** The tool's own advice names its arguments, which a person here cannot send. */
const ADVICE: Record<string, string> = {
  conflict: "Later work changed the same text or path. Revert that work first, newest first, and then this.",
  already_reverted: "This was already reverted. To redo it, revert the changeset that undid it.",
};

const revertForm = z.object({ intent, client_request_id: requestKey });

export async function revertPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const from = parseQuery(c, diffPosition);
  const attempt = await requireRevertible(c);
  const id = attempt.changeset_id;
  const preview = await previewRevert(caller, attempt.project, id, from.file);
  if (isFailure(preview) && preview.status !== "rejected") throw new HttpFailure(preview);
  return c.html(
    <Layout caller={caller} title="Revert" section="Activity">
      <div class="stack tight">
        <h1>{isFailure(preview) ? "This cannot be reverted now" : "Revert this changeset?"}</h1>
        <p>
          <a href={changesetLink(id)}>
            <Text value={intentOf(attempt)} max={200} />
          </a>
        </p>
      </div>
      {isFailure(preview) ? (
        causesOf(preview).map((cause) => (
          <CauseCard cause={{ ...cause, failure_detail: ADVICE[cause.code] ?? cause.failure_detail }} />
        ))
      ) : (
        <>
          <Confirmation attempt={attempt} />
          <Diff changes={preview} from={from} href={(position) => revertLink(id, position)} />
        </>
      )}
    </Layout>,
  );
}

function Confirmation({ attempt }: { attempt: Attempt }): JSX.Element {
  const reason = `Revert: ${headOf(intentOf(attempt), 200).replace(/\s+/g, " ")}`;
  return (
    <form class="card padded stack tight" method="post" action={revertLink(attempt.changeset_id)}>
      <p>Nothing has changed yet. Reverting makes the change below as a new changeset, and keeps all other work.</p>
      {/* One key for each showing of the form, so that sending it twice applies it once. */}
      <input type="hidden" name="client_request_id" value={crypto.randomUUID()} />
      <div class="row confirm">
        <label>
          Reason
          <input name="intent" value={reason} required />
        </label>
        <button type="submit" class="primary">
          Revert
        </button>
        <a class="button" href={changesetLink(attempt.changeset_id)}>
          Cancel
        </a>
      </div>
    </form>
  );
}

export async function submitRevert(c: Context<AppEnv>): Promise<Response> {
  const { project, changeset_id } = await requireRevertible(c);
  const form = parseInput(revertForm, await readForm(c));
  const reply = await revert(c.var.caller, { ...form, project, changeset_ids: [changeset_id] });
  // A logged rejection has a page too, which says why.
  if (typeof reply.changeset_id === "string") return c.redirect(changesetLink(reply.changeset_id), 303);
  throw new HttpFailure(reply as Failure);
}

async function requireRevertible(c: Context<AppEnv>): Promise<Attempt & { project: string }> {
  if (!mayRevert(c.var.caller)) {
    const detail = "This key is read-only, or its profile has no revert. Sign in with another key.";
    throw new HttpFailure(failure("failed", "not_allowed", detail), 403);
  }
  const { project, ...attempt } = await requireAttempt(c);
  if (project === null) throw new HttpFailure(invalidArgument("Only a change in a project can be reverted."));
  return { ...attempt, project };
}
