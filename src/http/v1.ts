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
} from "../service/project/transfer.ts";
import { type Failure, isFailure } from "../service/replies.ts";
import { requireKey } from "../web/auth.ts";
import { parseBody, parseInput } from "../web/body.ts";
import type { AppEnv } from "../web/context.ts";
import { HttpFailure } from "../web/errors.ts";

export const v1Routes = new Hono<AppEnv>()
  .use(requireKey)
  .get("/key", (c) => {
    const { tenant_id, project, path_prefix } = c.var.caller.key;
    return c.json({ tenant_id, project, path_prefix } satisfies KeyScope);
  })
  .get("/projects/:project/files", async (c) => {
    const { deleted } = parseInput(filesRequest, c.req.query());
    const files = orThrow(await listProjectFiles(c.var.caller, projectIn(c), deleted));
    const lines = files.map((file) => `${JSON.stringify(file)}\n`);
    return c.body(lines.join(""), 200, { "Content-Type": "application/x-ndjson" });
  })
  .post("/projects/:project/export", async (c) => {
    const request = await parseBody(c, exportRequest);
    return c.json<object>(orThrow(await exportFiles(c.var.caller, projectIn(c), request)));
  })
  .post("/projects/:project/lineage", async (c) => {
    const request = await parseBody(c, lineageRequest);
    return c.json<object>(orThrow(await lineageOfFiles(c.var.caller, projectIn(c), request)));
  })
  .get("/projects/:project/history", async (c) => {
    const { cursor } = parseInput(historyRequest, c.req.query());
    return c.json<object>(orThrow(await historyPage(c.var.caller, projectIn(c), cursor)));
  });

function projectIn(c: Context): string {
  return parseInput(projectName, c.req.param("project"));
}

function orThrow<Result extends object>(outcome: Result | Failure): Result {
  if (isFailure(outcome)) throw new HttpFailure(outcome);
  return outcome;
}
