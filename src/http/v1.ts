import { Buffer } from "node:buffer";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { listenRequest } from "../core/wire/bell.ts";
import { mergeRequestSchema } from "../core/wire/merge.ts";
import type { KeyScope } from "../core/wire/v1.ts";
import { listen } from "../service/bell/listen.ts";
import { latestOutputByName, outputRequest } from "../service/check/whole-output.ts";
import { branchName } from "../service/names.ts";
import { invalidArgument } from "../service/replies.ts";
import { streamOf } from "../service/stream.ts";
import { exportFiles, exportRequest } from "../service/transfer/export.ts";
import { historyPage, historyRequest } from "../service/transfer/history.ts";
import { lineageOfFiles, lineageRequest } from "../service/transfer/lineage.ts";
import { filesRequest, listProjectFiles } from "../service/transfer/listing.ts";
import { mergeSent } from "../service/transfer/merge.ts";
import { type ViewName, viewNameOf } from "../service/tree/view.ts";
import { requireKey } from "../web/auth.ts";
import { parseBody, parseInput, projectIn } from "../web/body.ts";
import type { AppEnv } from "../web/context.ts";
import { HttpFailure, orThrow } from "../web/errors.ts";
import { gitRoutes } from "./git.ts";
import { mirrorRoutes } from "./mirror.ts";
import { runnerRoutes } from "./runner.ts";
import { stagingRoutes } from "./staging.ts";

/** The query of every route of a project. A `branches_only` key gets its branch by default, as in the tools. */
const viewQuery = z.object({
  branch: branchName.optional(),
  at: z.coerce.number().pipe(z.int32().nonnegative()).optional(),
});

export const v1Routes = new Hono<AppEnv>()
  .use(requireKey)
  .get("/key", (c) => {
    const { tenant_id, project, path_prefix, name, branches_only, runner } = c.var.caller.key;
    return c.json({ tenant_id, project, path_prefix, name, branches_only, runner } satisfies KeyScope);
  })
  .post("/merge", async (c) => c.json(await mergeSent(c.var.caller, await parseBody(c, mergeRequestSchema))))
  .route("/projects/:project", stagingRoutes)
  .route("/projects/:project/git", gitRoutes)
  .route("/projects/:project/mirror", mirrorRoutes)
  .route("/projects/:project/runner", runnerRoutes)
  .get("/projects/:project/bell", async (c) => {
    if (c.req.header("upgrade")?.toLowerCase() !== "websocket") {
      throw new HttpFailure(invalidArgument("Open this route as a WebSocket."));
    }
    const opened = await listen(c.var.caller, projectIn(c), parseInput(listenRequest, c.req.query()));
    if (!("socket" in opened)) throw new HttpFailure(opened);
    return new Response(null, { status: 101, webSocket: opened.socket } as ResponseInit);
  })
  .get("/projects/:project/files", async (c) => {
    const { deleted } = parseInput(filesRequest, c.req.query());
    const listing = await listProjectFiles(c.var.caller, viewIn(c), deleted);
    if (!listing.ok) throw new HttpFailure(listing.failure);
    return c.body(streamOf(ndjson(listing.pages)), 200, {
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
  .get("/projects/:project/output", async (c) => {
    const request = parseInput(outputRequest, c.req.query());
    return c.json({ run: await latestOutputByName(c.var.caller, projectIn(c), request) });
  })
  .get("/projects/:project/history", async (c) => {
    const { cursor } = parseInput(historyRequest, c.req.query());
    return c.json<object>(orThrow(await historyPage(c.var.caller, viewIn(c), cursor)));
  });

async function* ndjson(pages: AsyncIterable<object[]>): AsyncGenerator<Uint8Array> {
  for await (const page of pages) yield Buffer.from(page.map((item) => `${JSON.stringify(item)}\n`).join(""));
}

function viewIn(c: Context<AppEnv>): ViewName {
  return viewNameOf(c.var.caller, { project: projectIn(c), ...parseInput(viewQuery, c.req.query()) });
}
