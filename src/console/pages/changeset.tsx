import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Caller } from "../../service/caller.ts";
import { type Attempt, attemptsNamed, EVERY_BRANCH } from "../../service/console/activity.ts";
import { changesOf } from "../../service/console/changes.ts";
import {
  causesOf,
  openRejectedCall,
  type RejectedCall,
  type RetryBasis,
  retryOf,
  rivalsOf,
  triedIn,
} from "../../service/console/rejection.ts";
import type { AppEnv } from "../../web/context.ts";
import { notFound } from "../../web/errors.ts";
import { AttemptList, intentOf, MergedFrom, outcomeOf } from "../components/attempts.tsx";
import { Whereabouts } from "../components/branch-name.tsx";
import { CauseCard } from "../components/cause-card.tsx";
import { Diff, RowTable } from "../components/diff.tsx";
import { Layout } from "../components/layout.tsx";
import { Pager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { callLink, changesetLink, folderLink, link, revertLink } from "../links.ts";
import { diffPosition, parseQuery } from "../query.ts";
import { mayRevert } from "../rights.ts";
import type { DiffPosition } from "../text/diff-rows.ts";
import { counted, figure, inWords, momentOf } from "../text/format.ts";
import { fieldsOf, PageRoom, type Row, wrapped } from "../text/rows.ts";

const LONG_INTENT_CHARS = 120;

const GUESSES: Record<Exclude<RetryBasis, "parent">, string> = {
  "file and intent": "with the same intent, on one of these files or a path that the reply suggested",
  file: "on one of these files, or a path that the reply suggested. Its intent differs",
  intent: "with the same intent. Its files differ",
};

const BADGES = { accepted: "badge good", rejected: "badge bad", recorded: "badge" };
const CONTENTS = {
  accepted: diffOf,
  rejected: rejectionOf,
  recorded: () => <p class="notice">This changed the state of its branch, and no file.</p>,
};

export async function requireAttempt(c: Context<AppEnv>): Promise<Attempt> {
  const [attempt] = await attemptsNamed(c.var.caller, [c.req.param("id") ?? ""]);
  if (!attempt) throw notFound("This key can see no such changeset.");
  return attempt;
}

export async function changesetPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const from = parseQuery(c, diffPosition);
  const attempt = await requireAttempt(c);
  const content = await CONTENTS[attempt.status](caller, attempt, from);
  const { changeset_id, project, branch, position, reverted_by } = attempt;
  const intent = intentOf(attempt);
  return c.html(
    <Layout caller={caller} title={intent} section="Activity">
      <div class="titled">
        <div class="stack tight">
          <h1 class={intent.length > LONG_INTENT_CHARS ? "message long" : "message"}>
            <Text value={intent} />
          </h1>
          <Facts attempt={attempt} />
        </div>
        <div class="row actions">
          {position !== null && (
            <a class="button" href={folderLink({ project, branch, at: position })}>
              {branch ? "Browse the branch" : "Browse files"}
            </a>
          )}
          {isRevertible(attempt) && mayRevert(caller, branch) && (
            <a class="button" href={revertLink(changeset_id)}>
              Revert…
            </a>
          )}
        </div>
      </div>
      {reverted_by !== null && (
        <p class="notice">
          This was undone by <a href={changesetLink(reverted_by)}>a later changeset</a>.
        </p>
      )}
      {content}
    </Layout>,
  );
}

function isRevertible({ status, project, branch, tool, whole, erased, reverted_by }: Attempt): boolean {
  const stands = status === "accepted" && !erased && reverted_by === null;
  return stands && project !== null && whole && tool !== "update" && !branch?.closed;
}

function workLink({ key_name, off_main }: Attempt): string {
  return link("/activity", { agent: key_name, branch: off_main ? EVERY_BRANCH : undefined });
}

function Facts({ attempt }: { attempt: Attempt }): JSX.Element {
  const { status, key_name, position, created_at } = attempt;
  return (
    <p class="facts row">
      <span class={BADGES[status]}>{outcomeOf(attempt)}</span>
      <span>
        <a href={workLink(attempt)}>
          <Text value={key_name} />
        </a>
        <Whereabouts of={attempt} linked />
      </span>
      <MergedFrom attempt={attempt} />
      {position !== null && <span>Position {figure(position)}</span>}
      <time datetime={created_at}>{momentOf(created_at)}</time>
      <span>{counted(attempt.file_count, "file")}</span>
      <span class="badge">{attempt.tool}</span>
      <code>{attempt.changeset_id}</code>
    </p>
  );
}

async function diffOf(caller: Caller, { changeset_id, position }: Attempt, from: DiffPosition): Promise<JSX.Element> {
  const changes = await changesOf(caller, changeset_id, from.file);
  return (
    <Diff changes={changes} position={position} from={from} href={(place) => changesetLink(changeset_id, place)} />
  );
}

async function rejectionOf(caller: Caller, attempt: Attempt): Promise<JSX.Element> {
  const call = await openRejectedCall(caller, attempt);
  const causes = call ? causesOf(call.reply) : [];
  const [rivals, retry] = await Promise.all([
    call ? rivalsOf(caller, call.reply) : [],
    retryOf(caller, attempt, causes),
  ]);
  const diff = retry?.attempt.status === "accepted" && (await diffOf(caller, retry.attempt, { file: 0, row: 0 }));
  const onlyPath = attempt.file_count === 1 ? attempt.first_files[0]?.path : undefined;
  return (
    <>
      {call ? (
        <>
          {causes.map((cause) => (
            <CauseCard cause={cause} path={cause.path ?? onlyPath} tried={triedIn(call, cause)} />
          ))}
          <p>
            Nothing was changed. <a href={callLink(attempt.changeset_id)}>See the whole call and its reply</a>
          </p>
        </>
      ) : (
        <p class="notice bad">{inWords(attempt.code ?? "rejected")}. The details are not available to this key.</p>
      )}
      {rivals.length > 0 && (
        <>
          <h2 class="subhead">The work that it ran into</h2>
          <AttemptList attempts={rivals} />
        </>
      )}
      <RetryHeading attempt={attempt} basis={retry?.basis} />
      {retry && <AttemptList attempts={[retry.attempt]} />}
      {diff}
    </>
  );
}

function RetryHeading({ attempt, basis }: { attempt: Attempt; basis: RetryBasis | undefined }): JSX.Element {
  if (basis === "parent") return <h2 class="subhead">The retry</h2>;
  return (
    <div class="subhead">
      <h2>{basis ? "Possibly the retry" : "No retry was found"}</h2>
      <p class="muted">
        {basis
          ? `A guess: this key's next attempt ${GUESSES[basis]}.`
          : "None of this key's next attempts has the same intent or files."}{" "}
        <a href={workLink(attempt)}>See all its work</a>
      </p>
    </div>
  );
}

/** Every field of a rejected call and of its reply, uncut. */
export async function callPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { row } = parseQuery(c, diffPosition);
  const attempt = await requireAttempt(c);
  const call = await openRejectedCall(caller, attempt);
  const { rows, next } = new PageRoom().fill(call ? rowsOfCall(call) : [], row);
  const id = attempt.changeset_id;
  return c.html(
    <Layout caller={caller} title="A call" section="Activity">
      <div class="stack tight">
        <h1>A call and its reply</h1>
        <p>
          <a href={changesetLink(id)}>
            <Text value={intentOf(attempt)} max={200} />
          </a>
        </p>
      </div>
      {call && !call.request && <p class="notice">A key that is limited to a path sees only its own requests.</p>}
      <div class="card">
        {call ? <RowTable rows={rows} /> : <p class="empty">It was accepted or erased, or this key may not see it.</p>}
      </div>
      <Pager
        back={row > 0 && ["Start of the call", callLink(id)]}
        next={next !== undefined && ["More of the call", callLink(id, { row: next })]}
      />
    </Layout>,
  );
}

function* rowsOfCall(call: RejectedCall): Generator<Row> {
  for (const [name, value] of fieldsOf(call)) {
    yield { kind: "note", text: name };
    for (const [line] of value.matchAll(/(?<=^|\n)[^\n]*/g)) yield* wrapped({ kind: "same", text: line });
  }
}
