// Pull requests and their reviews, on GitHub and Gitea.

import * as z from "zod";
import { type ForgeApi, ignoring } from "./forge-api.ts";

const RIGHTS_KEPT_MS = 10 * 60_000;
const REQUESTS = ["CHANGES_REQUESTED", "REQUEST_CHANGES"];

const side = z.object({ ref: z.string(), repo: z.object({ id: z.int() }).nullish() });
const pullSchema = z.object({
  number: z.int(),
  html_url: z.string(),
  state: z.string(),
  closed_at: z.string().nullish(),
  /** GitHub's lists have this, and not `merged`. */
  merged_at: z.string().nullish(),
  merged: z.boolean().default(false),
  /** GitHub's API has none from version 2026-03-10 on. */
  merge_commit_sha: z.string().nullish(),
  head: side,
  base: side,
});
export type Pull = z.infer<typeof pullSchema>;

const remarkSchema = z.object({
  id: z.int(),
  body: z.string().nullish(),
  user: z.object({ login: z.string() }).nullish(),
});
type Remark = z.infer<typeof remarkSchema>;

const reviewSchema = remarkSchema.extend({
  state: z.string(),
  /** These two are Gitea's. A review is official only if its author may write. */
  official: z.boolean().optional(),
  dismissed: z.boolean().optional(),
});
type Review = z.infer<typeof reviewSchema>;

const lineCommentSchema = remarkSchema.extend({
  pull_request_review_id: z.int().nullish(),
  path: z.string(),
  line: z.int().nullish(),
  original_line: z.int().nullish(),
  /** With LEFT, the line is one of the file before the change. */
  side: z.string().nullish(),
  /** On Gitea a line of the file, and on GitHub one of the diff. */
  position: z.int().nullish(),
});

/** Why a branch goes back, and what writers have said. `heard` names all that, so that none is passed on again. */
export interface Verdict {
  isClosed: boolean;
  lines: string[];
  heard: string[];
}

const isOnGitea = ({ html_url }: Pull): boolean => /\/pulls\/\d+$/.test(html_url);

/** Gitea ignores the filter by head, and a fork may have a branch of the same name. */
function isFrom(branch: string, { head, base }: Pull): boolean {
  return head.ref === branch && head.repo?.id === base.repo?.id;
}

export class Forge {
  readonly #api: ForgeApi;
  readonly #writers = new Map<string, { mayWrite: boolean; until: number }>();

  constructor(api: ForgeApi) {
    this.#api = api;
  }

  /** `url` is a pull request's page. Undefined if it was deleted. */
  async pull(url: string): Promise<Pull | undefined> {
    const pull = await this.#api.get(pullSchema, `pulls/${Number(url.split("/").at(-1))}`).catch(ignoring(404));
    // A token that lacks the right gets 404 too, but then also for the list.
    if (!pull) await this.#api.get(z.unknown().array(), "pulls?per_page=1&limit=1");
    return pull;
  }

  async findOpen(head: string): Promise<Pull | undefined> {
    const pulls = await this.#api.list(pullSchema, "pulls", { state: "open", head: `${this.#api.owner}:${head}` });
    return pulls.find((pull) => isFrom(head, pull));
  }

  /** Unmerged, and among the newest. */
  async findClosed(head: string): Promise<Pull | undefined> {
    const filter = new URLSearchParams({ state: "closed", head: `${this.#api.owner}:${head}` });
    const pulls = await this.#api.get(pullSchema.array(), `pulls?${filter}`);
    return pulls.find((pull) => isFrom(head, pull) && pull.state === "closed" && !pull.merged_at);
  }

  open(fields: { head: string; base: string; title: string; body: string }): Promise<Pull> {
    return this.#api.write(pullSchema, "POST", "pulls", fields);
  }

  /** Undefined if the forge will not, as GitHub once the ref has been deleted. */
  setState({ number }: Pull, state: "open" | "closed"): Promise<Pull | undefined> {
    return this.#api.write(pullSchema, "PATCH", `pulls/${number}`, { state }).catch(ignoring(409, 412, 422));
  }

  /** Undefined unless it was closed, or a writer has asked for changes, beyond what was `heard`. */
  async verdict(pull: Pull, heard: string[]): Promise<Verdict | undefined> {
    const all = await this.#api.list(reviewSchema, `pulls/${pull.number}/reviews`);
    // Ids are no order: a review gets its own when it is begun.
    const reviews = all.filter(
      ({ id, state, dismissed }) =>
        !heard.includes(`review ${id}`) && !dismissed && !["PENDING", "DISMISSED", "REQUEST_REVIEW"].includes(state),
    );
    const closing = `closed ${pull.closed_at}`;
    const isClosed = pull.state === "closed" && !heard.includes(closing);
    const requests = reviews.filter((review) => standsAsRequest(review, all));
    if (!isClosed && (await this.#ofWriters(pull, requests, all)).length === 0) return undefined;

    const trusted = await this.#ofWriters(pull, reviews, all);
    // On Gitea this takes the right to read issues.
    const talk = await this.#api.list(remarkSchema, `issues/${pull.number}/comments`).catch(ignoring(403, 404));
    const unheard = (talk ?? []).filter(({ id }) => !heard.includes(`comment ${id}`));
    const comments = await this.#ofWriters(pull, unheard, all);
    const said = ({ user, body }: Remark): string[] => (body ? [`${user?.login}: ${body}`] : []);
    const lines = [...trusted.flatMap(said), ...(await this.#onLines(pull, trusted, all)), ...comments.flatMap(said)];
    if (!talk) lines.push("(The mirror's token may not read the conversation.)");
    const names = [...trusted.map(({ id }) => `review ${id}`), ...comments.map(({ id }) => `comment ${id}`)];
    return { isClosed, lines, heard: isClosed ? [closing, ...names] : names };
  }

  async #onLines(pull: Pull, reviews: Review[], all: Review[]): Promise<string[]> {
    const ids = reviews.map(({ id }) => id);
    // GitHub gives lines only in the list of the whole pull request, which Gitea lacks.
    const routes = isOnGitea(pull) ? ids.map((id) => `reviews/${id}/comments`) : ["comments"];
    const lines: string[] = [];
    for (const route of routes) {
      const listed = await this.#api.list(lineCommentSchema, `pulls/${pull.number}/${route}`);
      const wanted = listed.filter((comment) => ids.includes(comment.pull_request_review_id ?? 0));
      for (const { user, path, body, ...at } of await this.#ofWriters(pull, wanted, all)) {
        const line = isOnGitea(pull) ? at.position : (at.line ?? at.original_line);
        const place = at.side === "LEFT" ? ` (old line ${line})` : `:${line}`;
        lines.push(`${user?.login} on ${path}${line ? place : ""}: ${body}`);
      }
    }
    return lines;
  }

  /** Anyone can review a public repository, and what a review says goes to an agent. */
  async #ofWriters<Each extends Remark>(pull: Pull, remarks: Each[], reviews: Review[]): Promise<Each[]> {
    const kept: Each[] = [];
    for (const remark of remarks) {
      const login = remark.user?.login;
      const isOfficial = reviews.some(({ official, user }) => official && user?.login === login);
      if (login && (isOfficial || (await this.#mayWrite(pull, login)))) kept.push(remark);
    }
    return kept;
  }

  async #mayWrite(pull: Pull, login: string): Promise<boolean> {
    const known = this.#writers.get(login);
    if (known && Date.now() < known.until) return known.mayWrite;
    // Gitea tells only a repository's administrators.
    const found = await this.#api
      .get(z.object({ permission: z.string() }), `collaborators/${encodeURIComponent(login)}/permission`)
      .catch(isOnGitea(pull) ? ignoring(403, 404) : ignoring(404));
    const mayWrite = ["owner", "admin", "write"].includes(found?.permission ?? "none");
    this.#writers.set(login, { mayWrite, until: Date.now() + RIGHTS_KEPT_MS });
    return mayWrite;
  }
}

/** An approval takes its author's earlier requests back. */
function standsAsRequest(review: Review, all: Review[]): boolean {
  const later = all.slice(all.indexOf(review) + 1);
  const isTakenBack = later.some(({ state, user }) => state === "APPROVED" && user?.login === review.user?.login);
  return REQUESTS.includes(review.state) && !isTakenBack;
}
