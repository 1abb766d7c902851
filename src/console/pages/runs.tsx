import type { Context } from "hono";
import * as z from "zod";
import { countLines } from "../../core/text/lines.ts";
import { openRun, runsOf } from "../../service/console/checks.ts";
import type { AppEnv } from "../../web/context.ts";
import { notFound } from "../../web/errors.ts";
import { BranchName } from "../components/branches.tsx";
import { isCurrent } from "../components/checks.tsx";
import { Layout } from "../components/layout.tsx";
import { Pager } from "../components/pager.tsx";
import { commandOf, endOf, RunBadge, RunFacts, RunList } from "../components/runs.tsx";
import { Source } from "../components/source.tsx";
import { Revealed, Text } from "../components/text.tsx";
import { runLink } from "../links.ts";
import { requireBranch } from "../lookup.ts";
import { parseQuery, textPosition } from "../query.ts";
import { pageOfText } from "../text/file-rows.ts";
import { inWords } from "../text/format.ts";

const RUNS_LISTED = 200;
const LAST_LINES = 100;

export async function runsPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const branch = await requireBranch(c);
  const runs = await runsOf(caller, branch, RUNS_LISTED);
  return c.html(
    <Layout caller={caller} title={`Runs on ${branch.name}`} section="Branches">
      <div class="stack tight">
        <h1>Runs</h1>
        <p class="facts">
          The latest checks and commands on <BranchName branch={branch} />
        </p>
      </div>
      {runs.length > 0 ? <RunList runs={runs} /> : <p class="card empty">This key can see none.</p>}
    </Layout>,
  );
}

/** A check or a command, with all that it printed. */
export async function runPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const from = parseQuery(c, textPosition);
  const id = z.coerce.number().int().safeParse(c.req.param("id"));
  const found = id.success ? await openRun(caller, id.data) : undefined;
  if (!found) throw notFound("This key can see no such run. Old ones make room for new ones.");
  const { run, output, branch } = found;
  const { rows, previous, next } = pageOfText(output, from);
  const tree = run.source.includes("/") ? "a batch of the merge queue" : `main of ${run.source}`;
  const end = { line: Math.max(next?.line ?? 1, countLines(output) - LAST_LINES) };
  return c.html(
    <Layout caller={caller} title={commandOf(run)} section="Branches">
      <div class="stack tight">
        <h1>Run {run.run_id}</h1>
        <p class="facts row">
          <RunBadge run={run} />
          <span>On {branch ? <BranchName branch={branch} /> : <Text value={tree} />}</span>
          <RunFacts run={run} />
        </p>
        <p class="facts">
          {endOf(run)}
          {branch && !isCurrent(run, branch) && "The branch has changed since."}
        </p>
      </div>
      <pre class="card" dir="ltr">
        <Revealed text={commandOf(run)} />
      </pre>
      {run.changed.length > 0 && (
        <details class="card file-list">
          <summary>Files that it changed</summary>
          <ol class="mono">
            {run.changed.map(({ path, change }) => (
              <li>
                <Text value={path} max={160} /> <span class="badge">{inWords(change)}</span>
              </li>
            ))}
          </ol>
        </details>
      )}
      <section class="card">
        <header class="row spread">
          <h2>Output</h2>
          {next && end.line > from.line && <a href={runLink(run.run_id, end)}>Go to its end</a>}
        </header>
        <Source rows={rows} />
      </section>
      <Pager
        back={previous && ["Earlier lines", runLink(run.run_id, { ...previous })]}
        next={next && ["More of the output", runLink(run.run_id, { ...next })]}
      />
    </Layout>,
  );
}
