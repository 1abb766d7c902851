import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import { activityFeed } from "../../service/console/activity.ts";
import { browseBranches } from "../../service/console/branches.ts";
import { browseProjects, type ProjectSummary } from "../../service/console/listings.ts";
import type { AppEnv } from "../../web/context.ts";
import { AttemptList } from "../components/attempts.tsx";
import { BranchList } from "../components/branches.tsx";
import { Layout } from "../components/layout.tsx";
import { NumberedPager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { NO_PROJECT } from "../components/view.tsx";
import { folderLink, link } from "../links.ts";
import { pageNumber, parseQuery } from "../query.ts";
import { counted, momentOf } from "../text/format.ts";
import { connectPage } from "./connect.tsx";

const LATEST_SHOWN = 6;

export async function projectsPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const query = parseQuery(c, z.object({ page: pageNumber }));
  const [projects, proposals, latest] = await Promise.all([
    browseProjects(caller, query.page),
    browseBranches(caller, { states: ["proposed"] }, 1, LATEST_SHOWN),
    activityFeed(caller, {}, { limit: LATEST_SHOWN }),
  ]);
  if (projects.items.length === 0 && query.page === 1) return connectPage(c, "No files yet");
  return c.html(
    <Layout caller={caller} title="Projects" section="Projects">
      <h1>Projects</h1>
      <ul class="projects">
        {projects.items.map((summary) => (
          <ProjectCard summary={summary} />
        ))}
      </ul>
      <NumberedPager page={projects} href={(page) => link("", { page })} />
      {proposals.items.length > 0 && (
        <>
          <div class="row spread subhead">
            <h2>Waiting for review</h2>
            <a href={link("/branches")}>All branches</a>
          </div>
          <BranchList branches={proposals.items} />
        </>
      )}
      <div class="row spread subhead">
        <h2>Latest activity on main</h2>
        <a href={link("/activity")}>All activity</a>
      </div>
      <AttemptList attempts={latest.attempts} />
    </Layout>,
  );
}

function ProjectCard({ summary }: { summary: ProjectSummary }): JSX.Element {
  const { project, files, lines, last_attempt_at } = summary;
  return (
    <li class="card padded stack tight">
      <h2>
        <a href={folderLink({ project })}>
          <Text value={project ?? NO_PROJECT} max={80} />
        </a>
      </h2>
      <div class="facts">
        <p>
          <strong>{counted(files, "file")}</strong>, {counted(lines, "line")}
        </p>
        {last_attempt_at && <p>Last active {momentOf(last_attempt_at)}</p>}
      </div>
    </li>
  );
}
