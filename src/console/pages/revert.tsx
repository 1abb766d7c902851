import type { Context } from "hono";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { sha256 } from "../../core/text/hash.ts";
import { headOf } from "../../core/text/offsets.ts";
import type { Caller } from "../../service/caller.ts";
import type { Landed } from "../../service/changeset/changeset.ts";
import { type Attempt, attemptsNamed } from "../../service/console/activity.ts";
import { causesOf, rivalsOf } from "../../service/console/rejection.ts";
import { previewRevert } from "../../service/console/revert-preview.ts";
import { failureOf } from "../../service/failures.ts";
import type { Recorded } from "../../service/protocol/transact.ts";
import { type Failure, invalidArgument, isFailure } from "../../service/replies.ts";
import { revert } from "../../service/revert/revert.ts";
import type { ViewName } from "../../service/tree/view.ts";
import { readForm } from "../../web/body.ts";
import type { AppEnv } from "../../web/context.ts";
import { HttpFailure } from "../../web/errors.ts";
import { AttemptLink, AttemptList, intentOf } from "../components/attempts.tsx";
import { Diff } from "../components/diff.tsx";
import { Finding } from "../components/findings.tsx";
import { Consent, RefusalNotice, TextField, WritingForm } from "../components/form.tsx";
import { Layout } from "../components/layout.tsx";
import { formRefusal, loggedRefusal, type Refusal, statusOf, typedText, wordList, writingForm } from "../forms.ts";
import { changesetLink, revertLink } from "../links.ts";
import { requireAttempt } from "../lookup.ts";
import { diffPosition, parseFields, parseQuery, queryText } from "../query.ts";
import { mayRevert, notAllowed } from "../rights.ts";
import { diffPage } from "../text/diff-page.ts";
import { readingOf } from "../text/reading.ts";

type Revertible = Attempt & { project: string };

/** The tool's own advice has ids and the names of its arguments, which a person here cannot send. */
const CAUSES: Record<string, string> = {
  conflict: "Later work changed the same text or path.",
  already_reverted: "This was already reverted. To redo it, revert the changeset that undid it.",
  branch_closed: "Its branch has closed. If that was merged, revert the merge.",
  branch_required:
    "This project requires checks or follows an origin, so only its merge queue writes main. Have an agent undo this " +
    "on a branch, or push a git revert as one. Without an origin, a key that was made with --bypass-rules can revert.",
  path_ignored: "It would bring a file back at a path that git ignores, where a pull overwrites people's own file.",
  stale_name: "It would take away a name that is in use, or bring back a use of one that is gone.",
  syntax_broken: "The file would not parse.",
  request_key_conflict: "That form was already sent, with other contents.",
};

const revertQuery = diffPosition.extend({ read: queryText.optional(), refused: z.guid().optional() });

const revertForm = writingForm.extend({
  intent: typedText,
  /** The blockers that the person saw. Work that has landed since is never undone unseen. */
  along_with: wordList(z.guid()).refine((ids) => ids.length < LIMITS.changesetsPerRevert),
});

/** `posted` is the form that was just sent to this address, if it could not be acted on. */
export async function revertPage(c: Context<AppEnv>, posted?: Refusal): Promise<Response> {
  const { caller } = c.var;
  const { read, refused, ...from } = parseQuery(c, revertQuery);
  const attempt = await requireRevertible(c);
  const id = attempt.changeset_id;
  const preview = await previewRevert(caller, viewOf(attempt), id);
  if (!preview.ok) {
    return c.html(
      <RevertLayout caller={caller} attempt={attempt} heading="This cannot be reverted now">
        {await obstaclesOf(caller, attempt, preview.failure)}
      </RevertLayout>,
    );
  }

  const { blockerIds, refusals, warnings } = preview;
  const [blockers, logged] = await Promise.all([attemptsNamed(caller, blockerIds), loggedRefusal(caller, refused)]);
  const isBlocked = blockerIds.length > 0;
  const page = await diffPage(caller, preview.changes, from);
  const reading = readingOf(page, sha256(blockerIds.join()).slice(0, 12), read);
  const allow = [...new Set(refusals.map(({ code }) => code))].join(" ");
  const subject = headOf(intentOf(attempt), 200).replace(/\s+/g, " ");
  const reason = `Revert: ${subject}${isBlocked ? ", and the work in its way" : ""}`;
  return c.html(
    <RevertLayout
      caller={caller}
      attempt={attempt}
      heading={isBlocked ? "Later work is in the way" : "Revert this changeset?"}
    >
      <RefusalNotice reason={posted?.reason} />
      {isBlocked && (
        <>
          <p class="notice warn">
            The work below changed the same text or path. To revert this changeset, all of that work must be reverted
            with it.
          </p>
          <AttemptList attempts={blockers} />
        </>
      )}
      <section class="card">
        <WritingForm caller={caller} hidden={{ along_with: blockerIds.join(" "), allow }}>
          <p>Nothing has changed yet. Reverting makes the change below as a new changeset, and keeps all other work.</p>
          <ul class="findings">
            {refusals.map((refusal) => (
              <Finding of={{ ...refusal, detail: CAUSES[refusal.code] }} refuses />
            ))}
            {warnings.map((warning) => (
              <Finding of={warning} />
            ))}
          </ul>
          {!reading.isComplete && <Consent>Also revert the pages of this diff that I have not read</Consent>}
          <div class="row confirm">
            <TextField name="intent" label="Reason" value={reason} refusal={posted ?? logged} />
            <button type="submit" class={allow ? "danger" : "primary"}>
              {isBlocked ? `Revert ${blockerIds.length + 1} changesets` : "Revert"}
              {allow && " anyway"}
            </button>
            <a class="button" href={changesetLink(id)}>
              Cancel
            </a>
          </div>
        </WritingForm>
      </section>
      <Diff page={page} read={reading.read} href={(place) => revertLink(id, { refused, ...place })} />
    </RevertLayout>,
    statusOf(posted),
  );
}

export async function submitRevert(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const attempt = await requireRevertible(c);
  const fields = await readForm(c);
  const refusal = formRefusal(caller, fields, fields.intent);
  if (refusal) return revertPage(c, refusal);

  const { along_with, ...form } = parseFields(revertForm, fields);
  const changeset_ids = [attempt.changeset_id, ...along_with];
  // Postgres has the last word on who may write main.
  const reply: Recorded<Landed> = await revert(caller, { ...form, ...viewOf(attempt), changeset_ids }).catch(
    refusalOrThrow,
  );
  const logged = reply.changeset_id ?? undefined;
  if (!isFailure(reply)) return c.redirect(changesetLink(logged ?? ""), 303);
  return c.html(
    <RevertLayout caller={caller} attempt={attempt} heading="Nothing was reverted">
      <p class="notice bad" role="alert">
        Something changed after your preview.{" "}
        <a href={revertLink(attempt.changeset_id, { refused: logged })}>See a fresh preview</a>
      </p>
      {await obstaclesOf(caller, attempt, reply)}
    </RevertLayout>,
    409,
  );
}

function refusalOrThrow(error: unknown): Failure {
  const failure = failureOf(error);
  if (failure.status !== "rejected") throw error;
  return failure;
}

/** What refuses a revert, and whose work that is. */
async function obstaclesOf(caller: Caller, attempt: Attempt, failure: Failure): Promise<JSX.Element> {
  if (failure.status !== "rejected" && !attempt.branch?.closed) throw new HttpFailure(failure);
  const causes = failure.status === "rejected" ? causesOf(failure) : [{ code: "branch_closed" }];
  const rivals = await rivalsOf(caller, failure);
  return (
    <>
      <ul class="card padded findings">
        {causes.map((cause) => (
          <Finding of={{ ...cause, detail: CAUSES[cause.code] }} refuses />
        ))}
      </ul>
      {rivals.length > 0 && (
        <>
          <h2 class="subhead">The work in its way</h2>
          <AttemptList attempts={rivals} />
        </>
      )}
    </>
  );
}

function RevertLayout(props: { caller: Caller; attempt: Attempt; heading: string; children: Child }): JSX.Element {
  return (
    <Layout caller={props.caller} title="Revert" section="Activity">
      <div class="stack tight">
        <h1>{props.heading}</h1>
        <p>
          <AttemptLink attempt={props.attempt} max={200} />
        </p>
      </div>
      {props.children}
    </Layout>
  );
}

async function requireRevertible(c: Context<AppEnv>): Promise<Revertible> {
  const { project, ...attempt } = await requireAttempt(c);
  if (!mayRevert(c.var.caller, attempt.branch)) throw notAllowed("revert");
  if (project === null) throw new HttpFailure(invalidArgument("Only a change in a project can be reverted."));
  return { ...attempt, project };
}

function viewOf({ project, branch }: Revertible): ViewName {
  return { project, branch: branch?.name };
}
