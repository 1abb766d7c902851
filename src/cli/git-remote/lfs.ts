// The service holds Git LFS pointers as text, and none of their content.

import { once } from "node:events";
import { existsSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { git, gitSearch, tryGit } from "../git/run.ts";
import { gitLine, gitLines } from "./objects.ts";

const OWN_PATH = "/patchdiff-takes-no-content";
const batchRequest = z.object({ objects: z.object({ oid: z.string(), size: z.number() }).array() });

/**
 * Between the list and the push, git runs the hook of Git LFS, which fails unless the remote has an LFS server. This
 * gives it one that asks for nothing, until `cleanup`. A lasting setting would outlive a change of the remote's URL,
 * and drop real uploads. One that a kill leaves behind can only fail, and the next push replaces it.
 */
export async function declineLfsUploads(nameOrUrl: string, cleanup: AsyncDisposableStack): Promise<void> {
  if (!existsSync(join(gitLine(["rev-parse", "--git-common-dir"]), "lfs"))) return;
  // Git LFS takes a URL for the remote that has it.
  const hasUrl = (name: string): boolean =>
    gitSearch(".", ["config", `remote.${name}.url`])
      .toString()
      .trim() === nameOrUrl;
  const remote = gitLines(["remote"]).find(hasUrl) ?? nameOrUrl;
  const chosen = ["lfsurl", "lfspushurl"].map((key) =>
    gitSearch(".", ["config", `remote.${remote}.${key}`]).toString(),
  );
  if (chosen.some((url) => url !== "" && !url.includes(OWN_PATH))) return;

  // Only now, since importing it loads WebSocket and much else.
  const { createServer } = await import("node:http");
  const server = cleanup.use(createServer(answerBatch).listen(0, "127.0.0.1"));
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${OWN_PATH}`;
  const settings = { [`remote.${remote}.lfspushurl`]: url, [`lfs.${url}.locksverify`]: "false" };
  for (const [key, value] of Object.entries(settings)) {
    git(".", ["config", "--local", key, value]);
    cleanup.defer(() => void tryGit(".", ["config", "--local", "--unset", key]));
  }
}

/** An object without `actions` needs no upload. */
async function answerBatch(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const batch = decodeJson(batchRequest, await text(request).catch(() => ""));
  response.writeHead(batch ? 200 : 400, { "content-type": "application/vnd.git-lfs+json" });
  response.end(JSON.stringify(batch ?? {}));
}

export function usesLfs(commit: string): boolean {
  return tryGit(".", ["grep", "--quiet", "filter=lfs", commit, "--", "*.gitattributes"]).ok;
}
