import * as z from "zod";
import { spliceSchema } from "../../core/change/splice.ts";
import { placementSchema } from "../../core/tree/target.ts";
import type { LocalFile, Snapshot } from "../folder/local-file.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import type { RemoteFile } from "../remote/project.ts";

export type Side = "local" | "remote";

/** The last state that both sides have seen. Each side's changes are measured from it. */
export const baseSchema = z.object({
  path: z.string(),
  hash: z.string(),
  pointer: z.string().optional(),
  ending: placementSchema.shape.export_ending,
  odd_endings: z.string().optional(),
  executable: z.boolean(),
  target_file_id: z.string(),
  rev: z.string(),
  /** Where `rev` was seen: a branch, or "main". The state fills it in. */
  view: z.string().optional(),
  /** Leads from the text at `rev` to this one. A push that merged sent a text that the service never held alone. */
  from_rev: spliceSchema.array().optional(),
});
export type Base = z.infer<typeof baseSchema>;

/** One file's identity on both sides and in their common past. */
export interface Pair {
  base?: Base;
  local?: LocalFile;
  remote?: RemoteFile;
  /** The service lacks the base's file, and has no record of deleting it. */
  untraced?: boolean;
  /** The base was seen in another view, whose versions and files need not be in this one. */
  crossed?: boolean;
  /** Why a pull must not write it. */
  barred?: string;
}

/** What a push or a pull is to do with one file. */
export interface FilePlan extends Pair {
  /** What the receiving side is to hold. */
  result: Snapshot | undefined;
  /** The text comes from both sides. */
  merges?: boolean;
  /** It loses its place to another file, and must not count as a deletion to send back. */
  evicted?: boolean;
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

export function otherSide(side: Side): Side {
  return side === "local" ? "remote" : "local";
}

export function snapshotOf(file: Snapshot): Snapshot {
  return { path: file.path, executable: file.executable, ...contentOf(file) };
}

/** What says which bytes a file has. */
export function contentOf({ hash, pointer, ending, odd_endings }: Snapshot): Omit<Snapshot, "path" | "executable"> {
  return { hash, pointer, ending, odd_endings };
}

export function sameContent(a: Snapshot | undefined, b: Snapshot | undefined): boolean {
  return (
    a?.hash === b?.hash && a?.pointer === b?.pointer && a?.ending === b?.ending && a?.odd_endings === b?.odd_endings
  );
}

export function sameSnapshot(a: Snapshot | undefined, b: Snapshot | undefined): boolean {
  return a?.path === b?.path && a?.executable === b?.executable && sameContent(a, b);
}

export function pathOf({ local, remote, base }: Pair): string {
  return (local ?? remote ?? base)?.path ?? "";
}

/** Names a file from one run to the next, through moves. */
export function identityOf(pair: Pair): string {
  return pair.base?.target_file_id ?? pathOf(pair);
}

export interface ViewOptions extends ProjectOptions {
  branch?: string;
}

export interface MergeOptions extends ViewOptions {
  ours?: boolean;
  theirs?: boolean;
}

export interface SyncOptions extends MergeOptions {
  dryRun?: boolean;
  allowMassDelete?: boolean;
  allowUndo?: boolean;
  allowExposed?: boolean;
}

export function winnerOf({ ours, theirs }: MergeOptions): Side | undefined {
  if (ours) return "local";
  return theirs ? "remote" : undefined;
}
