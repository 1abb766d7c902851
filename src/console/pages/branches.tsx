import type { Context } from "hono";
import * as z from "zod";
import { browseBranches, type ListedBranch } from "../../service/console/branches.ts";
import { pipelinesOf } from "../../service/console/checks.ts";
import type { AppEnv } from "../../web/context.ts";
import { BranchList } from "../components/branches.tsx";
import { PipelineCard } from "../components/checks.tsx";
import { Layout } from "../components/layout.tsx";
import { NumberedPager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { link } from "../links.ts";
import { pageNumber, parseQuery, queryText } from "../query.ts";
import { inWords } from "../text/format.ts";

const STATES: Record<"open" | "closed", ListedBranch["state"][]> = {
  open: ["proposed", "queued", "published", "open"],
  closed: ["merged", "discarded"],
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
