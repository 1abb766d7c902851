import { z } from "zod";
import { spliceSchema } from "../../core/change/splice.ts";
import { placementSchema } from "../../core/tree/target.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";

export type Side = "local" | "remote";

const snapshotSchema = z.object({
  path: z.string(),
  /** Of the LF text. */
  hash: z.string(),
  ending: placementSchema.shape.export_ending,
  executable: z.boolean(),
});
/** All that travels about a file. */
export type Snapshot = z.infer<typeof snapshotSchema>;

/** The last state that both sides have seen. Each side's changes are measured from it. */
export const baseSchema = snapshotSchema.extend({
  target_file_id: z.string(),
  rev: z.string(),
  /** Leads from the text at `rev` to this one. A push that merged sent a text that the service never held alone. */
  from_rev: spliceSchema.array().optional(),
});
export type Base = z.infer<typeof baseSchema>;

export interface RemoteFile extends Snapshot {
  target_file_id: string;
  rev: string;
  bytes: number;
}

export interface LocalFile extends Snapshot {
  bytes: number;
  /** Changes whenever the file does. */
  stamp: string;
  /** False for a text of one line, whose `ending` says nothing. */
  hasEnding: boolean;
  mixed: boolean;
  ignored: boolean;
  /** Why it cannot be stored. Such a file is never sent, replaced or removed. */
  problem?: string;
}

/** One file's identity on both sides and in their common past. */
export interface Pair {
  base?: Base;
  local?: LocalFile;
  remote?: RemoteFile;
  /** The service lacks the base's file, and has no record of deleting it. */
  untraced?: boolean;
}

/** A push sends from the local side and a pull from the remote one. Otherwise they are the same merge. */
export interface Direction {
  sender: Side;
  /** Whose change stays in a conflict. */
  winner?: Side;
}

export interface Notice {
  path: string;
  reason: string;
}

/** One side moved on after it was read. Reading both again is the cure. */
export class StaleError extends Error {}

export function otherSide(side: Side): Side {
  return side === "local" ? "remote" : "local";
}

export function snapshotOf({ path, hash, ending, executable }: Snapshot): Snapshot {
  return { path, hash, ending, executable };
}

export function sameSnapshot(a: Snapshot | undefined, b: Snapshot | undefined): boolean {
  return a?.path === b?.path && a?.hash === b?.hash && a?.ending === b?.ending && a?.executable === b?.executable;
}

export function pathOf({ local, remote, base }: Pair): string {
  return (local ?? remote ?? base)?.path ?? "";
}

export interface MergeOptions extends ProjectOptions {
  ours?: boolean;
  theirs?: boolean;
}

export interface SyncOptions extends MergeOptions {
  dryRun?: boolean;
  allowMassDelete?: boolean;
}

export function winnerOf({ ours, theirs }: MergeOptions): Side | undefined {
  if (ours) return "local";
  return theirs ? "remote" : undefined;
}
