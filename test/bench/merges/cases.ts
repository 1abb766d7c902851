// Real merges: each file that both parents of a merge commit changed, and what git makes of it.
import { isUtf8 } from "node:buffer";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const MAX_BYTES = 300_000;
const MARKER = /^(<{7}|>{7})( |$)/m;

export interface MergeCase {
  commit: string;
  path: string;
  base: string;
  ours: string;
  theirs: string;
  committed: string;
  /** Undefined where `git merge-file` reports a conflict. */
  byGit: string | undefined;
}

export function* mergeCases(repository: string): Generator<MergeCase> {
  const options = { maxBuffer: 2 ** 30 };
  const git = (...args: string[]) => spawnSync("git", ["-C", repository, ...args], options).stdout.toString();
  const merges = execFileSync(
    "git",
    ["-C", repository, "rev-list", "--min-parents=2", "--max-parents=2", "--parents", "HEAD"],
    options,
  );

  /** The files whose text differs, each with its two blobs. */
  function modified(from: string, to: string) {
    const listing = git("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=M", from, to);
    const entries = listing.matchAll(/:100\d+ 100\d+ (\w+) (\w+) M\0([^\0]+)\0/g);
    return new Map([...entries].filter(([, a, b]) => a !== b).map(([, a, b, path]) => [path, [a, b]]));
  }

  /** Undefined if one is missing or is no plain text. */
  function textsOf(names: string[]) {
    const { stdout } = spawnSync("git", ["-C", repository, "cat-file", "--batch"], {
      ...options,
      input: names.join("\n"),
    });
    const texts: string[] = [];
    for (let at = 0; texts.length < names.length; ) {
      const start = stdout.indexOf("\n", at) + 1;
      const size = Number(/ blob (\d+)\n$/.exec(stdout.toString("utf8", at, start))?.[1] ?? Infinity);
      const bytes = stdout.subarray(start, start + size);
      if (size > MAX_BYTES || !isUtf8(bytes) || bytes.includes("\0") || bytes.includes("\r")) return undefined;
      texts.push(bytes.toString());
      at = start + size + 1;
    }
    return texts;
  }

  const scratch = mkdtempSync(join(tmpdir(), "patchdiff-merges-"));
  function mergeFile(texts: Record<string, string>) {
    for (const [name, text] of Object.entries(texts)) writeFileSync(join(scratch, name), text);
    const { status, stdout } = spawnSync("git", ["merge-file", "-p", ...Object.keys(texts)], { cwd: scratch });
    return status === 0 ? stdout.toString() : undefined;
  }

  try {
    for (const line of merges.toString().split("\n").filter(Boolean)) {
      const [commit, first, second] = line.split(" ");
      const ancestor = git("merge-base", first, second).trim();
      if (["", first, second].includes(ancestor)) continue;
      const ourFiles = modified(ancestor, first);
      for (const [path, [baseBlob, theirBlob]] of modified(ancestor, second)) {
        const ourBlob = ourFiles.get(path)?.[1];
        if (ourBlob === undefined || ourBlob === theirBlob) continue;
        const texts = textsOf([baseBlob, ourBlob, theirBlob, `${commit}:${path}`]);
        if (texts === undefined || MARKER.test(texts[3])) continue;
        const [base, ours, theirs, committed] = texts;
        yield { commit, path, base, ours, theirs, committed, byGit: mergeFile({ ours, base, theirs }) };
      }
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
