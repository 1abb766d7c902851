import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { z } from "zod";
import { browseBranches, type ListedBranch } from "../../service/console/branches.ts";
import { pipelinesOf } from "../../service/console/checks.ts";
import type { AppEnv } from "../../web/context.ts";
import { PipelineCard } from "../components/checks.tsx";
import { Layout } from "../components/layout.tsx";
import { NumberedPager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { branchLink, link } from "../links.ts";
import { pageNumber, parseQuery, queryText } from "../query.ts";
import { counted, inWords, momentOf } from "../text/format.ts";

const STATES: Record<"open" | "closed", ListedBranch["state"][]> = {
  open: ["proposed", "queued", "open"],
  closed: ["merged", "discarded"],
};
const BADGES: Record<ListedBranch["state"], string> = {
  open: "badge",
  proposed: "badge accent",
  queued: "badge warn",
  merged: "badge good",
  discarded: "badge",
};

const branchesQuery = z.object({
  project: queryText.optional(),
  show: z.enum(["open", "closed"]).default("open"),
  page: pageNumber,
});

export async function branchesPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { project, show, page } = parseQuery(c, branchesQuery);
  const branches = await browseBranches(caller, { project, states: STATES[show] }, page);
  const pipelines = show === "open" ? await pipelinesOf(caller, project) : [];
  const other = show === "open" ? "closed" : "open";
  return c.html(
    <Layout caller={caller} title="Branches" section="Branches">
      <div class="row spread">
        <h1>
          {inWords(show)} branches{project !== undefined && " of "}
          <Text value={project ?? ""} max={80} />
        </h1>
        <p class="row">
          {project !== undefined && <a href={link("/branches", { show })}>All projects</a>}
          <a class="button" href={link("/branches", { project, show: other })}>
            {inWords(other)} branches
          </a>
        </p>
      </div>
      {pipelines.map((pipeline) => (
        <PipelineCard pipeline={pipeline} />
      ))}
      {branches.items.length > 0 ? (
        <BranchList branches={branches.items} />
      ) : (
        <p class="card empty">
          No branch is {show}. <a href={link("/connect")}>Give each agent its own</a>, and review their work here.
        </p>
      )}
      <NumberedPager page={branches} href={(number) => link("/branches", { project, show, page: number })} />
    </Layout>,
  );
}

export function BranchList({ branches }: { branches: ListedBranch[] }): JSX.Element {
  return (
    <ol class="card">
      {branches.map((branch) => (
        <li class="entry branch-entry">
          <span>
            <StateBadge branch={branch} />
          </span>
          <div>
            <a href={branchLink(branch)}>
              <Text value={branch.name} />
            </a>
            {branch.message !== null && (
              <p>
                <Text value={branch.message} max={160} />
              </p>
            )}
            <p class="facts row">
              <span>
                <Text value={branch.key_name} max={40} /> in <Text value={branch.project} max={40} />
              </span>
              <Extent branch={branch} />
            </p>
          </div>
        </li>
      ))}
    </ol>
  );
}

/** A review counts as the state until the branch's author has answered it. */
export function StateBadge({ branch: { state, review, position } }: { branch: ListedBranch }): JSX.Element {
  if (state === "open" && review?.position === position) return <span class="badge bad">{inWords(review.code)}</span>;
  return <span class={BADGES[state]}>{inWords(state)}</span>;
}

export function Extent({ branch }: { branch: ListedBranch }): JSX.Element {
  const behind = branch.main_position - branch.base_position;
  return (
    <>
      <span>{counted(branch.files_changed, "file")}</span>
      {!branch.closed && <span>{behind > 0 ? `${counted(behind, "changeset")} behind main` : "Up to date"}</span>}
      <time datetime={branch.updated_at}>{momentOf(branch.updated_at)}</time>
    </>
  );
}
