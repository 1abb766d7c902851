import * as z from "zod";
import { headOf } from "../../core/text/offsets.ts";
import {
  claimReply,
  type Handover,
  type Land,
  type MirrorReport,
  type MirrorState,
  mirrorStateSchema,
  REVIEW_CHARS,
} from "../../core/wire/mirror.ts";
import { History } from "../git-remote/history.ts";
import { NO_MEMORY } from "../git-remote/memory.ts";
import { Report } from "../git-remote/report.ts";
import { GitService, type Line } from "../git-remote/service.ts";
import { adminRequest } from "../remote/admin.ts";
import { openAs } from "../remote/borrowed-key.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { parseReply } from "../remote/request.ts";

type Outcome = MirrorReport extends infer Each ? (Each extends object ? Omit<Each, "id" | "position"> : never) : never;

/** The service, as the mirror speaks to it. */
export class MirrorService extends GitService {
  readonly report = new Report();
  /** Set if the key is borrowed from a local `serve`, until the project follows. An operator's later word stands. */
  #localUrl: string | undefined;

  static async connect(options: ProjectOptions, cleanup: AsyncDisposableStack): Promise<MirrorService> {
    const { project, url } = await openAs("mirror", options, cleanup);
    const service = new MirrorService(project, url);
    service.#localUrl = options.apiKey ? undefined : url;
    return service;
  }

  async state(land: Land, advance: boolean = false): Promise<MirrorState> {
    return parseReply(mirrorStateSchema, await this.project.request("mirror/state", { land, advance }));
  }

  async claim(offered: Handover[]): Promise<boolean> {
    const branches = offered.map(({ id, position }) => ({ id, position }));
    return parseReply(claimReply, await this.project.request("mirror/claim", { branches })).claimed;
  }

  /** Whether this mirror, and no other, may now open the branch's pull request. */
  async claimOpening({ id, position }: Handover): Promise<boolean> {
    return parseReply(claimReply, await this.project.request("mirror/opening", { id, position })).claimed;
  }

  async tell({ id, position }: { id: string; position: number }, outcome: Outcome): Promise<void> {
    const text = "message" in outcome && {
      message: headOf(outcome.message.replaceAll("\0", "").toWellFormed(), REVIEW_CHARS),
    };
    await this.project.request("mirror/report", { id, position, ...outcome, ...text });
  }

  /** Gives the commits of positions. What it has written it remembers, so use one for no longer than a round. */
  history(): (line: Line, position: number) => Promise<string | undefined> {
    const history = new History(this, this.report, NO_MEMORY);
    return (line, position) => history.commitAt(line, position);
  }

  async requireRule({ follows_origin }: MirrorState): Promise<void> {
    if (!follows_origin) await this.#setRule();
    this.#localUrl = undefined;
  }

  async #setRule(): Promise<void> {
    const { name, scope } = this.project;
    if (!this.#localUrl) {
      const command = `patchdiff admin rules ${scope.tenant_id} ${JSON.stringify(name)} --follow-origin`;
      throw new Error(`The project "${name}" does not follow an origin. Have its operator run: ${command}`);
    }
    const [admin, route] = [
      { url: this.#localUrl },
      `tenants/${scope.tenant_id}/projects/${encodeURIComponent(name)}/rules`,
    ];
    const kept = z.object({ required_checks: z.string().array(), auto_merge: z.boolean() });
    const rules = parseReply(kept, await adminRequest(admin, route));
    await adminRequest(admin, route, { method: "PUT", body: { ...rules, follows_origin: true } });
  }
}
