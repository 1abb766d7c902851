import { type Context, Hono } from "hono";
import type { KeyScope } from "../core/wire/v1.ts";
import { toolsFor } from "../mcp/catalog.ts";
import commitTool from "../mcp/tools/commit.ts";
import {
  gitRefs,
  gitTexts,
  listGitPushes,
  loadGitLog,
  refsRequest,
  type Stretch,
  stretchRequest,
  textsRequest,
} from "../service/git/fetch.ts";
import { pushChangeset, pushRequest } from "../service/git/push.ts";
import { projectName } from "../service/names.ts";
import { lineageOfFiles, lineageRequest, revsRequest, textsOfRevs } from "../service/project/lineage.ts";
import {
  exportFiles,
  exportRequest,
  filesRequest,
  historyPage,
  historyRequest,
  listProjectFiles,
  viewQuery,
} from "../service/project/transfer.ts";
import { type ViewName, viewNameOf } from "../service/project/view.ts";
import { type Failure, invalidArgument, isFailure } from "../service/replies.ts";
import { requireKey } from "../web/auth.ts";
import { parseBody, parseInput } from "../web/body.ts";
import type { AppEnv } from "../web/context.ts";
import { HttpFailure } from "../web/errors.ts";
import { runnerRoutes } from "./runner.ts";

export const v1Routes = new Hono<AppEnv>()
  .use(requireKey)
  .get("/key", (c) => {
    const { tenant_id, project, path_prefix, name, branches_only, runner } = c.var.caller.key;
    return c.json({ tenant_id, project, path_prefix, name, branches_only, runner } satisfies KeyScope);
  })
  .route("/projects/:project/runner", runnerRoutes)
  .get("/projects/:project/files", async (c) => {
    const { deleted } = parseInput(filesRequest, c.req.query());
    const listing = await listProjectFiles(c.var.caller, viewIn(c), deleted);
    if (!listing.ok) throw new HttpFailure(listing.failure);
    const lines = listing.files.map((file) => `${JSON.stringify(file)}\n`);
    return c.body(lines.join(""), 200, {
      "Content-Type": "application/x-ndjson",
      "PatchDIFF-Position": String(listing.position),
    });
  })
  .post("/projects/:project/export", async (c) => {
    const request = await parseBody(c, exportRequest);
    return c.json<object>(orThrow(await exportFiles(c.var.caller, viewIn(c), request)));
  })
  .post("/projects/:project/lineage", async (c) => {
    const request = await parseBody(c, lineageRequest);
    return c.json<object>(orThrow(await lineageOfFiles(c.var.caller, viewIn(c), request)));
  })
  .post("/projects/:project/revs", async (c) => {
    const request = await parseBody(c, revsRequest);
    return c.json<object>(orThrow(await textsOfRevs(c.var.caller, projectIn(c), request)));
  })
  .get("/projects/:project/history", async (c) => {
    const { cursor } = parseInput(historyRequest, c.req.query());
    return c.json<object>(orThrow(await historyPage(c.var.caller, viewIn(c), cursor)));
  })
  .get("/projects/:project/git/refs", async (c) => {
    return c.json(await gitRefs(c.var.caller, projectIn(c), parseInput(refsRequest, c.req.query())));
  })
  .get("/projects/:project/git/pushes", async (c) => {
    return c.json({ pushes: await listGitPushes(c.var.caller.db, stretchIn(c)) });
  })
  .get("/projects/:project/git/log", async (c) => c.json(await loadGitLog(c.var.caller.db, stretchIn(c))))
  .post("/projects/:project/git/texts", async (c) => {
    return c.json({ texts: await gitTexts(c.var.caller, await parseBody(c, textsRequest)) });
  })
  .post("/projects/:project/git/push", async (c) => {
    const { caller } = c.var;
    if (!toolsFor(caller.key).includes(commitTool)) {
      const detail = "This key may not push. Use one with the profile agent or full that is not read-only.";
      throw new HttpFailure(invalidArgument(detail, "read_only_key"), 403);
    }
    const { position } = orThrow(await pushChangeset(caller, projectIn(c), await parseBody(c, pushRequest)));
    return c.json({ position });
  });

function projectIn(c: Context): string {
  return parseInput(projectName, c.req.param("project"));
}

function viewIn(c: Context<AppEnv>): ViewName {
  return viewNameOf(c.var.caller, { project: projectIn(c), ...parseInput(viewQuery, c.req.query()) });
}

function stretchIn(c: Context): Stretch {
  return { project: projectIn(c), ...parseInput(stretchRequest, c.req.query()) };
}

function orThrow<Result extends object>(outcome: Result | Failure): Result {
  if (isFailure(outcome)) throw new HttpFailure(outcome);
  return outcome;
}
