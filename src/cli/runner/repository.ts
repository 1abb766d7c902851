import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { GitPush } from "../../core/wire/git.ts";
import type { Assignment } from "../../core/wire/runner.ts";
import { tryGit } from "../git/run.ts";
import { History } from "../git-remote/history.ts";
import { Importer } from "../git-remote/importer.ts";
import { NO_MEMORY } from "../git-remote/memory.ts";
import { treeChanges } from "../git-remote/objects.ts";
import { outgoingOf } from "../git-remote/outgoing.ts";
import { Report } from "../git-remote/report.ts";
import { GitService, type Line } from "../git-remote/service.ts";
import { sortOut } from "../git-remote/storable.ts";
import { printNote } from "../terminal/output.ts";
import type { RunnerService } from "./service.ts";
import type { Workdir } from "./workdir.ts";

const AUTHOR = "PatchDIFF <noreply@patchdiff.invalid> 0 +0000";

/** The runner's own git repository, in which each snapshot is a commit. No command can write to it. */
export class Repository {
  readonly folder: string;
  readonly format: string;
  readonly #history: History;
  #last: Promise<unknown> = Promise.resolve();

  constructor(folder: string, workdir: Workdir, service: RunnerService) {
    this.folder = folder;
    this.format = workdir.objectFormat();
    createBareRepository(folder, this.format);
    // The remote helper's code, which writes the commits, works on the repository that it is in.
    process.chdir(folder);
    const report = Object.assign(new Report(), { quiet: true });
    this.#history = new History(new PushesInWorkdir(service, workdir), report, NO_MEMORY);
  }

  /** One at a time, since each may build on the last. */
  commitOf({ branch, position }: Assignment): Promise<string> {
    const write = async (): Promise<string> =>
      (await this.#history.commitAt(branch ?? undefined, position)) ?? without(undefined, []);
    const commit = this.#last.then(write);
    this.#last = commit.catch(() => {});
    return commit;
  }
}

/** It lasts no longer than the runner. `git init` would follow the user's settings, such as for the format of refs. */
export function createBareRepository(folder: string, format: string): void {
  for (const name of ["objects/info", "objects/pack", "refs"]) mkdirSync(join(folder, name), { recursive: true });
  const core = "[core]\nrepositoryFormatVersion = 1\nbare = true\nfsync = none\n";
  writeFileSync(join(folder, "config"), `${core}[extensions]\nobjectFormat = ${format}\n`);
  writeFileSync(join(folder, "HEAD"), "ref: refs/heads/main\n");
  // With safe.bareRepository=explicit, git uses a bare repository only where something names it.
  writeFileSync(join(folder, ".git"), "gitdir: .\n");
}

/** Gives history one commit to rest on: the last that was pushed to main, and that WORKDIR has. */
class PushesInWorkdir extends GitService {
  readonly #service: RunnerService;
  readonly #workdir: Workdir;

  constructor(service: RunnerService, workdir: Workdir) {
    super(service.project, "");
    this.#service = service;
    this.#workdir = workdir;
  }

  override async *pushes(line: Line, after: number, through: number): AsyncGenerator<GitPush[]> {
    if (line || !this.#workdir.gitDir) return;
    for await (const pushes of super.pushes(line, after, through)) {
      for (const push of pushes) {
        const commit = this.#workdir.hasInHistory(push.commit) ? await this.#bring(push) : undefined;
        if (commit) yield [{ ...push, commit }];
      }
    }
  }

  /** A push only claims its commit, and an erasure may have taken files since. So the tree is held to the service's. */
  async #bring({ commit, position }: GitPush): Promise<string | undefined> {
    const options = ["--quiet", "--no-tags", "--update-shallow", "--no-auto-gc", "--no-recurse-submodules"];
    const fetched = tryGit(".", ["-c", "protocol.version=2", "fetch", ...options, this.#workdir.root, commit]);
    if (!fetched.ok) {
      printNote(`Commands will lack the history of ${this.#workdir.root}: ${fetched.stderr}`);
      return undefined;
    }
    const stored = new Map((await this.#service.files(position)).map((file) => [file.path, file]));
    const extra: string[] = [];
    for await (const { file } of outgoingOf(sortOut(treeChanges(undefined, commit), null).held)) {
      const { hash, executable } = stored.get(file.path) ?? {};
      if (!stored.delete(file.path)) extra.push(file.path);
      else if (hash !== file.entry?.hash || executable !== file.entry?.executable) return undefined;
    }
    if (stored.size > 0) return undefined;
    return extra.length === 0 ? commit : without(commit, extra);
  }
}

async function without(parent: string | undefined, paths: string[]): Promise<string> {
  const importer = new Importer();
  const message = "Leave out what the project does not hold\n";
  await importer.begin({ author: AUTHOR, message, parents: parent ? [parent] : [] });
  for (const path of paths) await importer.remove(path);
  return importer.end().finally(() => importer.flush());
}
