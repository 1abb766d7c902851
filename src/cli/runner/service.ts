import { randomUUID } from "node:crypto";
import * as z from "zod";
import {
  type Assignment,
  type Claim,
  type ClaimRequest,
  claimReply,
  type Report,
  reportReply,
} from "../../core/wire/runner.ts";
import { type Entry, entrySchema } from "../../core/wire/staging.ts";
import { BellListener } from "../remote/bell.ts";
import { openAs } from "../remote/borrowed-key.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import type { RemoteProject } from "../remote/project.ts";
import { parseReply } from "../remote/request.ts";

const FAREWELL_MS = 5000;

const filesReply = z.object({ files: z.object({ ...entrySchema.shape, path: z.string() }).array() });
const pathsReply = z.object({ paths: z.string().array() });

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

  listen(): BellListener {
    return new BellListener(this.project, "runs", this.#runnerId);
  }

  async claim(claim: Omit<ClaimRequest, "runner_id">): Promise<Claim> {
    return parseReply(claimReply, await this.#post("claim", { ...claim, runner_id: this.#runnerId }));
  }

  /** Of main, at a position. */
  async files(position: number): Promise<(Entry & { path: string })[]> {
    return parseReply(filesReply, await this.#post("files", { position })).files;
  }

  async unapprovedPaths({ run_id }: Assignment): Promise<string[]> {
    return parseReply(pathsReply, await this.#post("unapproved", { run_id })).paths;
  }

  /** False if the run is no longer this runner's. */
  async report(report: Report): Promise<boolean> {
    return parseReply(reportReply, await this.#post("report", report)).counted;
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
  const { project } = await openAs("runner", options, cleanup);
  if (!project.scope.runner) {
    throw new Error("This key is not a runner's. Make one with `patchdiff admin keys create TENANT NAME --runner`.");
  }
  return new RunnerService(project, stop);
}
