import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import { MAIN } from "../../core/tree/branch-names.ts";
import {
  type Attempt,
  activityFeed,
  attemptTrend,
  EVERY_BRANCH,
  widenedIfEmpty,
} from "../../service/console/activity.ts";
import type { AppEnv } from "../../web/context.ts";
import { AttemptList } from "../components/attempts.tsx";
import { Layout } from "../components/layout.tsx";
import { Pager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { TrendChart } from "../components/trend-chart.tsx";
import { fileLink, link } from "../links.ts";
import { parseQuery, queryPath, queryText } from "../query.ts";
import { inWords } from "../text/format.ts";

const OUTCOMES = ["accepted", "rejected"] as const;

const activityQuery = z
  .object({
    project: queryText.trim(),
    branch: queryText.trim(),
    path: z.string().trim().pipe(queryPath),
    agent: queryText.trim(),
    outcome: z.enum(OUTCOMES),
    file: z.guid(),
    before: z.coerce.number().int(),
  })
  .partial();
type Filters = Omit<z.output<typeof activityQuery>, "before">;

export async function activityPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { before, ...filters } = parseQuery(c, activityQuery);
  const { project, branch, path, agent, outcome, file } = filters;
  const typed = { project: project || undefined, path: path || undefined, keyName: agent || undefined };
  const onMain = !branch || branch === MAIN;
  const filter = await widenedIfEmpty(caller, { ...typed, branch: onMain ? undefined : branch, targetId: file });
  const [{ attempts, older }, trend] = await Promise.all([
    activityFeed(caller, filter, { status: outcome, before }),
    before === undefined ? attemptTrend(caller, filter) : undefined,
  ]);
  return c.html(
    <Layout caller={caller} title="Activity" section="Activity">
      <div class="row spread">
        <h1>Activity</h1>
        <p class="row">
          {file && <a href={fileLink(file)}>Back to the file</a>}
          {onMain && !file && (
            <a href={link("/activity", { ...filters, branch: EVERY_BRANCH })}>See the work on branches</a>
          )}
          {Object.keys(filters).length > 0 && <a href={link("/activity")}>Clear filters</a>}
        </p>
      </div>
      {file && <p class="notice">This is the history of one file, through its moves.</p>}
      {trend && <TrendChart trend={trend} />}
      <FilterForm filters={filters} attempts={attempts} />
      {filter.pathPart && attempts.length > 0 && (
        <p class="notice">
          No file or folder has exactly that path. Shown here: those whose path holds{" "}
          <code>
            <Text value={filter.pathPart} />
          </code>
          .
        </p>
      )}
      <AttemptList attempts={attempts} />
      <Pager
        back={before !== undefined && ["Newest", link("/activity", filters)]}
        next={older !== undefined && ["Older", link("/activity", { ...filters, before: older })]}
      />
    </Layout>,
  );
}

/** The fields suggest what the page shows. */
function FilterForm({ filters, attempts }: { filters: Filters; attempts: Attempt[] }): JSX.Element {
  const fields = [
    { name: "project", label: "Project", known: attempts.flatMap(({ project }) => project ?? []) },
    {
      name: "branch",
      label: `Branch (${EVERY_BRANCH} for all)`,
      known: [EVERY_BRANCH, ...attempts.flatMap(branchNames)],
    },
    { name: "path", label: "File or folder", known: [] },
    { name: "agent", label: "Key name", known: attempts.map(({ key_name }) => key_name) },
  ] as const;
  return (
    <form class="filters" action={link("/activity")} aria-label="Filters">
      {filters.file && <input type="hidden" name="file" value={filters.file} />}
      {fields.map(({ name, label, known }) => (
        <label>
          {label}
          <input
            name={name}
            value={filters[name]}
            list={`${name}s`}
            placeholder={name === "branch" ? MAIN : "Any"}
            autocapitalize="off"
          />
          <datalist id={`${name}s`}>
            {[...new Set<string>(known)].map((value) => (
              <option value={value} />
            ))}
          </datalist>
        </label>
      ))}
      <label>
        Outcome
        <select name="outcome">
          <option value="">Any</option>
          {OUTCOMES.map((outcome) => (
            <option value={outcome} selected={outcome === filters.outcome}>
              {inWords(outcome)}
            </option>
          ))}
        </select>
      </label>
      <button type="submit">Filter</button>
    </form>
  );
}

function branchNames({ branch, merged_branch }: Attempt): string[] {
  return [branch, merged_branch].flatMap((each) => each?.name ?? []);
}
