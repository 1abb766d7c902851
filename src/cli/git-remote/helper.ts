import { createInterface } from "node:readline";
import { MAIN } from "../../core/tree/branch-names.ts";
import { Refusal } from "../terminal/errors.ts";
import { printable } from "../terminal/output.ts";
import { type RemoteState, readRemote } from "./history.ts";
import { gitLine } from "./objects.ts";
import { pushRef, type RefUpdate } from "./push.ts";
import { Report } from "./report.ts";
import { type GitService, openService } from "./service.ts";

/** Speaks gitremote-helpers(7) on the standard streams. */
export async function runHelper(address: string): Promise<void> {
  // A replacement is one clone's own, and must not reach an id that others share.
  process.env.GIT_NO_REPLACE_OBJECTS = "1";
  const helper = new Helper(await openService(address));
  let batch: string[] = [];
  try {
    for await (const line of createInterface({ input: process.stdin })) {
      if (/^(fetch|push) /.test(line)) batch.push(line);
      else if (line !== "") process.stdout.write(await helper.answer(line));
      else if (batch.length === 0) break;
      else {
        process.stdout.write(await helper.answerBatch(batch));
        batch = [];
      }
    }
  } finally {
    helper.report.endLine();
    process.stdin.destroy();
  }
}

function list(lines: string[]): string {
  return `${lines.map((line) => `${line}\n`).join("")}\n`;
}

class Helper {
  readonly report = new Report();
  readonly #service: GitService;
  #dryRun = false;
  #namesFormat = false;
  /** The refs of --force-with-lease. Git has checked them against the list. */
  readonly #leased = new Set<string>();
  #listed: RemoteState | undefined;

  constructor(service: GitService) {
    this.#service = service;
  }

  async answer(line: string): Promise<string> {
    const [command, name = "", ...value] = line.split(" ");
    if (command === "capabilities") return list(["fetch", "push", "option", "object-format"]);
    if (command === "option") return this.#setOption(name, value.join(" ")) ? "ok\n" : "unsupported\n";
    if (command === "list") return list(await this.#list(name === "for-push"));
    throw new Error(`git sent "${line}", which this helper does not know.`);
  }

  /** A fetch has nothing left to do: the list could only give ids by writing their commits. */
  async answerBatch(lines: string[]): Promise<string> {
    const updates = lines.flatMap((line): RefUpdate[] => {
      const [, plus, source = "", ref] = line.match(/^push (\+?)(.*):(.*)$/s) ?? [];
      return ref === undefined ? [] : [{ source, ref, forced: plus === "+" || this.#leased.has(ref) }];
    });
    // Main goes first, since a branch of the same push may start from it.
    const isMain = ({ ref }: RefUpdate): number => Number(ref === `refs/heads/${MAIN}`);
    const outcomes: string[] = [];
    for (const update of updates.toSorted((a, b) => isMain(b) - isMain(a))) {
      outcomes.push(await this.#push(update));
      if (isMain(update) && updates.length > 1) await this.#readMainAgain();
    }
    this.report.finish();
    return list(outcomes);
  }

  #setOption(name: string, value: string): boolean {
    if (name === "verbosity") this.report.quiet = value === "0";
    else if (name === "progress") this.report.showsProgress = value === "true";
    else if (name === "dry-run") this.#dryRun = value === "true";
    else if (name === "object-format") this.#namesFormat = true;
    else if (name === "cas") this.#leased.add(unquoted(value).replace(/:\w+$/, ""));
    else return false;
    return true;
  }

  async #list(forPush: boolean): Promise<string[]> {
    // As for ls-remote outside a repository: with nowhere to write commits, there are no ids.
    if (!process.env.GIT_DIR) {
      const { branches } = await this.#service.refs();
      return [MAIN, ...branches.map(({ name }) => name)].map((name) => `? refs/heads/${name}`);
    }
    this.#listed = await readRemote(this.#service, this.report);
    const { tips } = this.#listed;
    if (!forPush && tips.size === 0) {
      this.report.note(`The project "${this.#service.project.name}" has nothing that this key can see.`);
    }
    return [
      ...(this.#namesFormat ? [`:object-format ${gitLine(["rev-parse", "--show-object-format"])}`] : []),
      ...(!forPush && tips.has(MAIN) ? [`@refs/heads/${MAIN} HEAD`] : []),
      ...Array.from(tips, ([name, commit]) => `${commit} refs/heads/${name}`),
    ];
  }

  /** The branches stay as git was shown them, so that a forced push replaces nothing newer. */
  async #readMainAgain(): Promise<void> {
    const listed = this.#listed as RemoteState;
    const { main, tips } = await readRemote(this.#service, this.report);
    const tip = tips.get(MAIN);
    listed.main = main;
    if (tip !== undefined) listed.tips.set(MAIN, tip);
  }

  async #push(update: RefUpdate): Promise<string> {
    const pushing = { service: this.#service, report: this.report, dryRun: this.#dryRun };
    try {
      await pushRef(pushing, update, this.#listed as RemoteState);
      return `ok ${update.ref}`;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return `error ${update.ref} ${printable(error.message)}`;
    }
  }
}

/** Git writes an option's value C-style if it holds a quote or a byte beyond ASCII. */
function unquoted(value: string): string {
  if (!value.startsWith('"')) return value;
  const unescaped = (_escape: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : code;
  return Buffer.from(value.slice(1, -1).replace(/\\(\d{3}|.)/g, unescaped), "latin1").toString();
}
