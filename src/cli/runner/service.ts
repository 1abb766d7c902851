import { randomUUID } from "node:crypto";
import { z } from "zod";
import { LIMITS } from "../../core/limits.ts";
import { type Claim, claimReply, leaseReply, type Report, textsReply, type ViewFile } from "../../core/wire/runner.ts";
import { keyScopeSchema } from "../../core/wire/v1.ts";
import { type Endpoint, findEndpoint, type ProjectOptions } from "../remote/endpoint.ts";
import { openProject, type RemoteProject } from "../remote/project.ts";
import { parseReply, request } from "../remote/request.ts";
import { StaleError } from "../terminal/errors.ts";

const FAREWELL_MS = 5000;

/** The service, as one runner process speaks to it. */
export class RunnerService {
  readonly project: RemoteProject;
  readonly #stop: AbortSignal;
  readonly #runnerId = randomUUID();

  /** `stop` cuts off any request but the last. */
  constructor(project: RemoteProject, stop: AbortSignal) {
    this.#stop = stop;
    this.project = project;
  }

  async claim(checks: string[], wait: boolean): Promise<Claim> {
    return parseReply(claimReply, await this.#post("claim", { runner_id: this.#runnerId, checks, wait }));
  }

  /** Each file with its LF text, as many at a time as one reply holds. */
  async *texts(files: ViewFile[]): AsyncGenerator<[ViewFile, string][]> {
    for (let done = 0; done < files.length; ) {
      const batch = files.slice(done, done + LIMITS.filesPerCommit);
      const reply = await this.#post("texts", { files: batch.map(({ id, version }) => ({ id, version })) });
      const { texts } = parseReply(textsReply, reply);
      if (texts.includes(null)) throw new StaleError("A file was erased meanwhile.");
      yield texts.map((text, index) => [batch[index] as ViewFile, text as string]);
      done += texts.length;
    }
  }

  /** This and `report` give false if the run is no longer this runner's. */
  async renew(lease_id: string): Promise<boolean> {
    return parseReply(leaseReply, await this.#post("renew", { runner_id: this.#runnerId, lease_id })).counted;
  }

  async report(report: Report): Promise<boolean> {
    return parseReply(leaseReply, await this.#post("report", report)).counted;
  }

  async leave(): Promise<void> {
    await this.#post("leave", { runner_id: this.#runnerId }, AbortSignal.timeout(FAREWELL_MS));
  }

  #post(route: string, body: object, signal: AbortSignal = this.#stop): Promise<string> {
    return this.project.request(`runner/${route}`, body, signal);
  }
}

/** `cleanup` takes what must be undone when the runner stops. */
export async function connectRunner(
  options: ProjectOptions,
  stop: AbortSignal,
  cleanup: AsyncDisposableStack,
): Promise<RunnerService> {
  const found = findEndpoint({ url: options.url, token: options.apiKey }, "api_key");
  const endpoint = options.apiKey ? found : await borrowKey(found, options.project ?? "default", cleanup);
  const project = await openProject({ ...options, url: endpoint.url, apiKey: endpoint.token }, ".");
  if (!project.scope.runner) {
    throw new Error("This key is not a runner's. Make one with `patchdiff admin keys create TENANT NAME --runner`.");
  }
  return new RunnerService(project, stop);
}

/** Beside a local `serve`, the runner makes a key for as long as it runs. */
async function borrowKey(local: Endpoint, project: string, cleanup: AsyncDisposableStack): Promise<Endpoint> {
  const admin = findEndpoint({ url: local.url }, "admin_token");
  const { tenant_id } = parseReply(keyScopeSchema, await request(local, "/v1/key"));
  const route = `/admin/tenants/${tenant_id}/keys`;
  const reply = await request(admin, route, { body: { name: "runner", runner: true, project }, repeatable: false });
  const { key_id, key } = parseReply(z.object({ key_id: z.string(), key: z.string() }), reply);
  // If `serve` has stopped first, the key stays, but nobody holds it.
  cleanup.defer(async () => void (await request(admin, `${route}/${key_id}`, { method: "DELETE" }).catch(() => {})));
  return { url: local.url, token: key };
}

/** The texts of main's `.gitignore` files, by their folders: "" or "a/b/". */
export async function ignoreFilesOf(project: RemoteProject): Promise<Record<string, string>> {
  // A runner may start before the first push.
  const files = (await project.filesIfAny()).filter(({ path }) => /(^|\/)\.gitignore$/.test(path));
  const texts = await project.texts(files);
  return Object.fromEntries(files.map(({ path }, index) => [path.replace(/\.gitignore$/, ""), texts[index] ?? ""]));
}
