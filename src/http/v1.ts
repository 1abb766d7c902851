import { type Context, Hono } from "hono";
import type { KeyScope } from "../core/wire/v1.ts";
import { projectName } from "../service/names.ts";
import { lineageOfFiles, lineageRequest } from "../service/project/lineage.ts";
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
import { type Failure, isFailure } from "../service/replies.ts";
import { requireKey } from "../web/auth.ts";
import { parseBody, parseInput } from "../web/body.ts";
import type { AppEnv } from "../web/context.ts";
import { HttpFailure } from "../web/errors.ts";

export const v1Routes = new Hono<AppEnv>()
  .use(requireKey)
  .get("/key", (c) => {
    const { tenant_id, project, path_prefix, name, branches_only } = c.var.caller.key;
    return c.json({ tenant_id, project, path_prefix, name, branches_only } satisfies KeyScope);
  })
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
    return c.json<object>(orThrow(await lineageOfFiles(c.var.caller, projectIn(c), request)));
  })
  .get("/projects/:project/history", async (c) => {
    const { cursor } = parseInput(historyRequest, c.req.query());
    return c.json<object>(orThrow(await historyPage(c.var.caller, viewIn(c), cursor)));
  });

function projectIn(c: Context): string {
  return parseInput(projectName, c.req.param("project"));
}

function viewIn(c: Context<AppEnv>): ViewName {
  return viewNameOf(c.var.caller, { project: projectIn(c), ...parseInput(viewQuery, c.req.query()) });
}

function orThrow<Result extends object>(outcome: Result | Failure): Result {
  if (isFailure(outcome)) throw new HttpFailure(outcome);
  return outcome;
}
