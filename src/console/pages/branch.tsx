import type { Context } from "hono";
import * as z from "zod";
import { afterQueue } from "../../service/branch/describe.ts";
import { defaultMessage } from "../../service/branch/merge.ts";
import { outlookOf } from "../../service/branch/outlook.ts";
import { activityFeed } from "../../service/console/activity.ts";
import { netChangesOf, reviewsOf } from "../../service/console/branches.ts";
import { checksOf, pipelineOf, runsOf } from "../../service/console/checks.ts";
import { excerptsOf } from "../../service/console/threads.ts";
import { threadsAt } from "../../service/review/comments.ts";
import type { AppEnv } from "../../web/context.ts";
import { AttemptList } from "../components/attempts.tsx";
import { Heading, SinceTabs, Standing } from "../components/branch-heading.tsx";
import { BranchChecks, isCurrent } from "../components/checks.tsx";
import { Diff } from "../components/diff.tsx";
import { RefusalNotice } from "../components/form.tsx";
import { Layout } from "../components/layout.tsx";
import { actionsOffered, Review } from "../components/review.tsx";
import { RunList } from "../components/runs.tsx";
import { Conversation, type Talk } from "../components/threads.tsx";
import { loggedRefusal, type Refusal, statusOf } from "../forms.ts";
import { branchLink, link, runsLink } from "../links.ts";
import { requireBranch } from "../lookup.ts";
import { diffPosition, parseQuery, queryCount, queryText } from "../query.ts";
import { diffPage, isStart } from "../text/diff-page.ts";
import { readingOf } from "../text/reading.ts";
import { threadPage } from "../text/thread-page.ts";

const ATTEMPTS_SHOWN = 12;
const RUNS_SHOWN = 6;

const branchQuery = diffPosition.extend({
  position: queryCount.optional(),
  /** The diff has only what changed after this position. */
  since: queryCount.optional(),
  read: queryText.optional(),
  /** The attempt that the last form came to, and the key of its reason. */
  refused: z.guid().optional(),
  why: queryText.optional(),
});

const talkQuery = z.object({
  write: queryText.optional(),
  thread: z.guid().optional(),
  reply: queryCount.optional(),
  threads: queryCount.optional(),
});

/** The tool's own advice names its arguments, which a person here cannot send. */
const REASONS = new Map([
  ["changed", "The branch changed after you opened its page. This is how it stands now; review it again."],
  ["declined", "It was declined after you opened its page."],
  ["restated", "It was proposed, queued or sent back after you opened its page."],
  ["review_outdated", "The project's rules changed after you opened the page, and with them what the button does."],
  ["conflict", "It now conflicts with main."],
  ["unresolved_conflict", "It has conflicts that are not settled."],
  ["branch_closed", "The branch had already closed."],
  ["landing", "The mirror is already pushing it to the origin."],
  ["branch_too_large", "The branch would grow past its limit."],
  ["request_key_conflict", "That form was already sent, with other contents."],
  ["too_many_comments", "The branch has as many comments as it can take."],
  ["review_not_allowed", "This key resolves only its own threads, and those on its own branches."],
]);

export function reasonFor(why: string, otherwise?: string): string {
  return REASONS.get(why) ?? otherwise ?? "It met something that the page had not shown. This is how it stands now.";
}

/**
 * A review is of one position, which its address names. So Back and a reload show the same diff again, and the forms
 * go once the branch has moved on. `posted` is the form that was just sent to this address, if it did nothing.
 */
export async function branchPage(c: Context<AppEnv>, posted?: Refusal): Promise<Response> {
  const { caller } = c.var;
  const { position: asked = Infinity, since: after, read, refused, why = "", ...from } = parseQuery(c, branchQuery);
  const branch = await afterQueue(caller, () => requireBranch(c));
  const { project, name, closed } = branch;
  const position = Math.min(asked, branch.position);
  const reviews = await reviewsOf(caller, branch);
  const isFresh = position !== asked && !closed && !posted;
  const start = after ?? (isFresh ? reviews[0] : undefined);
  const since = start !== undefined && start < position ? start : undefined;
  if (isFresh) return c.redirect(branchLink(branch, { position, since }));

  const isOutdated = position < branch.position;
  const { write, ...threadRequest } = parseQuery(c, talkQuery);
  const [page, allThreads] = await Promise.all([
    netChangesOf(caller, branch, position, since).then((changes) => diffPage(caller, changes, from)),
    threadsAt(caller, branch, position, { resolved: true }),
  ]);
  const threads = threadPage(allThreads, page, threadRequest);
  const apart = threads.listed.flatMap(({ thread, isInDiff }) => (isInDiff ? [] : thread));
  // Trying the merge is the dearest part of a page, and of no use in the middle of a long diff or of a comment.
  const isMidway = write !== undefined || (!isStart(page.from) && page.next !== undefined && !posted);
  const isUnderReview = !isOutdated && !closed && !isMidway;
  const [feed, pipeline, checks, runs, logged, outlook, message, excerpts] = await Promise.all([
    activityFeed(caller, { project: branch.store }, { limit: ATTEMPTS_SHOWN }),
    pipelineOf(caller, project),
    checksOf(caller, branch),
    runsOf(caller, branch, RUNS_SHOWN + 1),
    loggedRefusal(caller, refused),
    isUnderReview && outlookOf(caller, branch),
    isUnderReview && branch.whole ? defaultMessage(caller, branch) : "",
    excerptsOf(caller, { source: branch.store, position }, apart),
  ]);
  const reading = readingOf(page, since === undefined ? `${position}` : `${since}-${position}`, read);
  // A comment or a decline proves no reading: it may have come by a tool, or from any page of the diff.
  const leftOut = since === undefined ? undefined : "earlier";
  const unread = reading.isComplete ? leftOut : "pages";
  const failedChecks = checks.flatMap((run) => (run.state === "failed" && isCurrent(run, branch) ? run.name : []));
  const prospect = outlook && { branch, outlook, failedChecks, rules: pipeline.rules };
  const refusal = posted ?? (logged && { ...logged, reason: reasonFor(why) });
  const action = refusal?.action ?? "";
  const losesText =
    action.startsWith("comment") ||
    (["merge", "decline"].includes(action) && !(prospect && actionsOffered(caller, prospect).includes(action)));
  const here = { position, since, file: page.from.file || undefined, row: page.from.row || undefined, read };
  const href: Talk["href"] = (more) => branchLink(branch, { ...here, ...more });
  const talk = { caller, branch, position, threads, write, refusal, href };

  return c.html(
    <Layout caller={caller} title={name} section="Branches">
      <Heading branch={branch} />
      <RefusalNotice reason={refusal?.reason} text={losesText ? refusal?.text : undefined} />
      {isOutdated && (
        <p class="notice warn">
          The branch has changed since you opened it, and this diff is of the earlier state.{" "}
          <a href={branchLink(branch)}>Review it as it is now</a>, or{" "}
          <a href={branchLink(branch, { since: position })}>see only what is new</a>.
        </p>
      )}
      <Standing branch={branch} />
      <BranchChecks branch={branch} pipeline={pipeline} runs={checks} />
      {prospect && <Review caller={caller} prospect={prospect} message={message} unread={unread} refusal={refusal} />}
      <Conversation talk={talk} excerpts={excerpts} />
      <div class="row spread subhead" id="changes">
        <h2>Its changes</h2>
        <SinceTabs branch={branch} position={position} since={since} reviews={reviews} />
      </div>
      {page.count === 0 && (
        <p class="card empty">
          {since === undefined ? "No file differs from its base." : "None of its own work has changed since then."}
        </p>
      )}
      <Diff
        page={page}
        read={reading.read}
        href={(place) => branchLink(branch, { position, since, refused, why, ...place })}
        talk={talk}
      />
      {runs.length > 0 && (
        <>
          <div class="row spread subhead">
            <h2>Its runs</h2>
            {runs.length > RUNS_SHOWN && <a href={runsLink(branch)}>More runs</a>}
          </div>
          <RunList runs={runs.slice(0, RUNS_SHOWN)} />
        </>
      )}
      <div class="row spread subhead">
        <h2>{feed.older === undefined ? "Its changesets" : "Its latest changesets"}</h2>
        <a href={link("/activity", { project, branch: name })}>All activity under this name</a>
      </div>
      <AttemptList attempts={feed.attempts} />
    </Layout>,
    statusOf(posted),
  );
}
