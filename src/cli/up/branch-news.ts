import * as z from "zod";
import type { LocalService } from "../../../infra/local/serve.ts";
import { printNote, printResult } from "../terminal/output.ts";
import { PROJECT } from "./plan.ts";

const GATHER_MS = 100;

const branchRow = z.object({
  store: z.string(),
  name: z.string(),
  state: z.string(),
  position: z.int(),
  intent: z.string().nullable(),
  review: z.looseObject({ code: z.string() }).nullable(),
});
type Branch = z.infer<typeof branchRow>;

/** The open branches, and those that have closed since the start. */
const BRANCHES = `
  select store, name, state, position, review,
         (select intent from changesets c where (c.project, c.position) = (b.store, b.position)
                                            and c.tenant_id = b.tenant_id) as intent
    from branches b
   where tenant_id = $1 and project = $2 and not is_batch(name) and (not closed or updated_at > $3)`;

/** Prints what happens to branches. It asks the database only after the service has done something. */
export class BranchNews implements Disposable {
  readonly #service: LocalService;
  readonly #hasMirror: boolean;
  readonly #known = new Map<string, Branch>();
  readonly #since = new Date();
  #timer: NodeJS.Timeout | undefined;
  #looking: Promise<void>;
  #hasEnded = false;

  /** A mirror prints by itself what is published and merged. */
  constructor(service: LocalService, hasMirror: boolean) {
    this.#hasMirror = hasMirror;
    this.#service = service;
    this.#looking = this.#look();
  }

  lookSoon(): void {
    if (this.#hasEnded) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#looking = this.#looking.then(() => this.#look());
    }, GATHER_MS);
  }

  [Symbol.dispose](): void {
    this.#hasEnded = true;
    clearTimeout(this.#timer);
  }

  async #look(): Promise<void> {
    const { stack, access } = this.#service;
    try {
      const rows = await stack.database.queryAsOwner(BRANCHES, [access.tenant_id, PROJECT, this.#since]);
      for (const branch of branchRow.array().parse(rows)) {
        const lines = newsOf(branch, this.#known.get(branch.store)).map((news) => `${branch.name} ${news}`);
        if (!this.#hasMirror || branch.state !== "merged") printResult(false, undefined, lines);
        this.#known.set(branch.store, branch);
      }
    } catch (error) {
      if (!this.#hasEnded) printNote(`The branches cannot be read: ${(error as Error).message}`);
    }
  }
}

function newsOf({ name, state, position, intent, review }: Branch, before: Branch | undefined): string[] {
  const hasMoved = position !== before?.position;
  const isSentBack =
    state === "open" &&
    (JSON.stringify(review) !== JSON.stringify(before?.review) || (before?.state !== "open" && !hasMoved));
  const newState: Record<string, string> = {
    proposed: `asks to merge: patchdiff branch diff ${name}, and then patchdiff branch merge ${name}`,
    queued: "is queued, and lands if its checks pass",
    merged: "is merged: git pull patchdiff main",
    discarded: "is discarded",
  };
  const news = [
    hasMoved && `is at position ${position}${intent ? `: ${intent.split("\n")[0]}` : ""}`,
    review && isSentBack && `is sent back (${review.code})`,
    state !== before?.state && newState[state],
  ];
  return news.filter((each) => typeof each === "string");
}
