import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import * as z from "zod";
import { decodeJson } from "../../core/json/read.ts";
import { sha256 } from "../../core/text/hash.ts";
import { commitIdSchema } from "../../core/wire/git.ts";
import { hasCode } from "../terminal/errors.ts";
import { gitLine, heldCommits } from "./objects.ts";

const memorySchema = z.object({
  /** As the service last gave it. */
  seen: z.string().optional(),
  /** Positions of main and of branches, and their commits. Null where the key sees no history yet. */
  points: z.tuple([z.string(), z.int(), commitIdSchema.nullable()]).array(),
  /** Pushed commits that the repository did not have, so that others stand in for them. */
  lacked: commitIdSchema.array(),
});

/** What earlier runs have worked out. It only saves time: without it, a run comes to the same commits. */
export type Memory = z.infer<typeof memorySchema>;

export const NO_MEMORY: Memory = { points: [], lacked: [] };

export function memoryFile(identity: string): string {
  return resolve(gitLine(["rev-parse", "--git-common-dir"]), "patchdiff", `${sha256(identity).slice(0, 32)}.json`);
}

/** No ref holds the commits, so git may have pruned one. And once a lacked one has come, history is to rest on it. */
export function isOutdated({ points, lacked }: Memory): boolean {
  const commits = points.flatMap(([, , commit]) => commit ?? []);
  const held = heldCommits([...commits, ...lacked]);
  return commits.some((commit) => !held.has(commit)) || lacked.some((commit) => held.has(commit));
}

export function readMemory(file: string): Memory {
  try {
    const memory = decodeJson(memorySchema, readFileSync(file, "utf8"));
    return memory && !isOutdated(memory) ? memory : NO_MEMORY;
  } catch (error) {
    if (hasCode(error, "ENOENT")) return NO_MEMORY;
    throw error;
  }
}

/** Whole or not at all, whoever else is writing it. */
export function writeMemory(file: string, memory: Memory): void {
  mkdirSync(dirname(file), { recursive: true });
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, JSON.stringify(memory));
  renameSync(draft, file);
}
