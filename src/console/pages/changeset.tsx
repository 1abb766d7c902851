import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Caller } from "../../service/caller.ts";
import type { Attempt } from "../../service/console/activity.ts";
import { changesOf, type ExplainedAttempt, openAttempt, retryOf } from "../../service/console/changes.ts";
import type { AppEnv } from "../../web/context.ts";
import { notFound } from "../../web/errors.ts";
import { intentOf } from "../components/attempt-entry.tsx";
import { AttemptList } from "../components/attempt-list.tsx";
import { CauseCard } from "../components/cause-card.tsx";
import { Diff } from "../components/diff.tsx";
import { Layout } from "../components/layout.tsx";
import { Text } from "../components/text.tsx";
import { changesetLink, link, revertLink } from "../links.ts";
import { diffPosition, parseQuery } from "../query.ts";
import type { DiffPosition } from "../text/diff-rows.ts";
import { counted, inWords, momentOf } from "../text/format.ts";
import { mayRevert } from "./session.tsx";

const LONG_INTENT_CHARS = 120;

export async function requireAttempt(c: Context<AppEnv>): Promise<ExplainedAttempt> {
  const attempt = await openAttempt(c.var.caller, c.req.param("id") ?? "");
  if (!attempt) throw notFound("This key can see no such changeset.");
  return attempt;
}

export async function changesetPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const from = parseQuery(c, diffPosition);
  const attempt = await requireAttempt(c);
  const content = await (attempt.status === "accepted" ? diffOf(caller, attempt, from) : rejectionOf(caller, attempt));
  const { changeset_id, status, project, whole, erased, reverted_by } = attempt;
  const revertible = status === "accepted" && project !== null && whole && !erased && reverted_by === null;
  const intent = intentOf(attempt);
  return c.html(
    <Layout caller={caller} title={intent} section="Activity">
      <div class="titled">
        <div class="stack tight">
          <h1 class={intent.length > LONG_INTENT_CHARS ? "long" : undefined}>
            <Text value={intent} />
          </h1>
          <Facts attempt={attempt} />
        </div>
        {revertible && mayRevert(caller) && (
          <a class="button" href={revertLink(changeset_id)}>
            Revert…
          </a>
        )}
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

function Facts({ attempt }: { attempt: Attempt }): JSX.Element {
  const { status, key_name, project, created_at } = attempt;
  return (
    <p class="facts row">
      <span class={status === "accepted" ? "badge good" : "badge bad"}>{inWords(status)}</span>
      <span>
        <a href={link("/activity", { agent: key_name })}>
          <Text value={key_name} />
        </a>
        {project !== null && (
          <>
            {" in "}
            <a href={link("/files", { project })}>
              <Text value={project} />
            </a>
          </>
        )}
      </span>
      <time datetime={created_at}>{momentOf(created_at)}</time>
      <span>{counted(attempt.file_count, "file")}</span>
      <span class="badge">{attempt.tool}</span>
      <code>{attempt.changeset_id}</code>
    </p>
  );
}

async function diffOf(caller: Caller, { changeset_id }: Attempt, from: DiffPosition): Promise<JSX.Element> {
  const changes = await changesOf(caller, changeset_id, from.file);
  return <Diff changes={changes} from={from} href={(position) => changesetLink(changeset_id, position)} />;
}

async function rejectionOf(caller: Caller, attempt: ExplainedAttempt): Promise<JSX.Element> {
  const retry = await retryOf(caller, attempt);
  const diff = retry?.status === "accepted" && (await diffOf(caller, retry, { file: 0, row: 0 }));
  const onlyPath = attempt.file_count === 1 ? attempt.first_paths[0] : undefined;
  return (
    <>
      {attempt.causes.map((cause) => (
        <CauseCard cause={cause} path={cause.path ?? onlyPath} />
      ))}
      {attempt.causes.length === 0 && (
        <p class="notice bad">{inWords(attempt.code ?? "rejected")}. The details are not available to this key.</p>
      )}
      <h2 class="subhead">The retry</h2>
      {retry ? <AttemptList attempts={[retry]} /> : <p class="muted">No retry has followed. Nothing was changed.</p>}
      {diff}
    </>
  );
}
