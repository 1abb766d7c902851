import { randomUUID } from "node:crypto";
import { unescape as percentDecoded } from "node:querystring";
import * as z from "zod";
import {
  type GitBranch,
  type GitEntry,
  type GitPush,
  type GitRefs,
  gitLogSchema,
  gitPushSchema,
  gitRefsSchema,
} from "../../core/wire/git.ts";
import { openProject, type RemoteProject } from "../remote/project.ts";
import { parseReply } from "../remote/request.ts";
import { StaleError } from "../terminal/errors.ts";

/** A branch, or undefined for main. */
export type Line = Pick<GitBranch, "id" | "name" | "start"> | undefined;

const LAST_POSITION = 2 ** 31 - 1;

const pushesReply = z.object({ pushes: gitPushSchema.array() });

/** `address` is what follows `patchdiff::`. Its last segment names the project. */
export async function openService(address: string): Promise<GitService> {
  const url = URL.parse(address);
  const [, folder, segment] = url?.pathname.match(/^(.*)\/([^/]+)\/*$/) ?? [];
  if (!url || !/^https?:$/.test(url.protocol) || segment === undefined) {
    throw new Error("The remote's URL must name a service and a project: patchdiff::http://127.0.0.1:8787/default");
  }
  const options = { url: url.origin + folder, apiKey: process.env.PATCHDIFF_API_KEY, project: percentDecoded(segment) };
  return new GitService(await openProject(options, "."), options.url);
}

/** The routes that the service has for git. */
export class GitService {
  readonly project: RemoteProject;
  /** Equal for all keys that see the same history. */
  readonly identity: string;

  constructor(project: RemoteProject, url: string) {
    this.project = project;
    const { tenant_id, path_prefix, branches_only } = project.scope;
    this.identity = JSON.stringify([url, tenant_id, project.name, path_prefix, branches_only]);
  }

  async refs(seen?: string): Promise<GitRefs> {
    return parseReply(gitRefsSchema, await this.project.request(`git/refs?format=2${seen ? `&seen=${seen}` : ""}`));
  }

  /** The commits that were pushed at the positions in (`after`, `through`], newest first, a page at a time. */
  async *pushes(line: Line, after: number, through: number): AsyncGenerator<GitPush[]> {
    for (let last = through; last > after; ) {
      const { pushes } = parseReply(pushesReply, await this.project.request(`git/pushes?${query(line, after, last)}`));
      if (pushes.length > 0) yield pushes;
      last = (pushes.at(-1)?.position ?? 0) - 1;
    }
  }

  /** The changesets at the positions in (`after`, `through`], oldest first, a page at a time. */
  async *log(line: Line, after: number, through: number): AsyncGenerator<GitEntry[]> {
    for (let reached = after; reached < through; ) {
      const page = parseReply(gitLogSchema, await this.project.request(`git/log?${query(line, reached, through)}`));
      if (page.through <= reached) throw rewritten();
      for (const entry of page.entries) await this.#addSlices(line, entry);
      yield page.entries;
      reached = page.through;
    }
  }

  async #addSlices(line: Line, entry: GitEntry): Promise<void> {
    const { position, slices } = entry;
    for (let slice = 1; slice < slices; slice++) {
      const route = `git/log?${query(line, position - 1, position)}&slice=${slice}&slices=${slices}`;
      const [part] = parseReply(gitLogSchema, await this.project.request(route)).entries;
      if (part?.changeset_id !== entry.changeset_id) throw rewritten();
      entry.changes = entry.changes.concat(part.changes);
    }
  }

  /** That of the last commit pushed to main, if there is one. */
  async objectFormat(): Promise<string | undefined> {
    const { value: pushes } = await this.pushes(undefined, 0, LAST_POSITION).next();
    return pushes && (pushes[0].commit.length === 64 ? "sha256" : "sha1");
  }

  async discard({ name, position }: GitBranch, dry_run: boolean): Promise<void> {
    const body = { branch: name, expected_position: position, dry_run, client_request_id: randomUUID() };
    await this.project.request("git/discard", body);
  }
}

function query(line: Line, after: number, through: number): string {
  return `after=${after}&through=${through}${line ? `&branch_id=${line.id}` : ""}`;
}

export function rewritten(): StaleError {
  return new StaleError("The project's history changed while it was being read. Run the command again.");
}
