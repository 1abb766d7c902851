import { existsSync } from "node:fs";
import { isWithin, pathProblem } from "../../core/tree/paths.ts";
import { inBatches } from "../remote/batches.ts";
import type { RemoteProject } from "../remote/project.ts";
import { hasCode } from "../remote/request.ts";
import {
  type Base,
  type Direction,
  type LocalFile,
  type Notice,
  type Pair,
  type RemoteFile,
  StaleError,
} from "./model.ts";
import { pairUp } from "./pair-up.ts";
import { isReserved, scanFolder } from "./scan.ts";
import { type Intention, SyncState } from "./state.ts";

const ROUNDS = 6;

export interface Checkout extends Direction {
  root: string;
  project: RemoteProject;
  dryRun: boolean;
}

/** Both sides as they were read once. */
export interface Session extends Checkout {
  state: SyncState;
  pairs: Pair[];
  excluded: string[];
  /** Remote files that no checkout may receive. */
  refused: Notice[];
}

/** Runs `work`, and again on a fresh reading whenever either side changes under it. */
export async function withSession<Result>(
  checkout: Checkout,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  for (let round = 1; ; round++) {
    const session = await openSession(checkout);
    try {
      return await work(session);
    } catch (error) {
      if (!(error instanceof StaleError)) throw error;
      if (round === ROUNDS) throw new Error(`${error.message} Run the command again.`);
    }
  }
}

async function openSession(checkout: Checkout): Promise<Session> {
  const { root, project } = checkout;
  const prefix = project.scope.path_prefix ?? "";
  const state = new SyncState(root, project.scope.tenant_id, project.name);
  const listed = await listRemote(checkout);
  const { usable = [], refused = [] } = Object.groupBy(listed, ({ path }) => (isWritable(path) ? "usable" : "refused"));
  const known = [...state.bases, ...usable].map(({ path }) => path);
  const { files, excluded } = existsSync(root) ? scanFolder(root, prefix, known) : { files: [], excluded: [] };

  const announced = state.announced();
  await confirm(project, state, announced, usable, files);
  if (!checkout.dryRun) {
    if (announced.length > 0) state.save();
    state.clearJournal();
  }
  // What the key cannot see has not been deleted.
  const bases = state.bases.filter(({ path }) => isWithin(path, prefix));
  return {
    ...checkout,
    state,
    pairs: pairUp(bases, files, usable, await findUntraced(checkout, bases, listed)),
    excluded,
    refused: refused.map(({ path }) => ({ path, reason: "its name is reserved, or not possible here" })),
  };
}

/** The ids of those bases that the service has neither as files nor as deletions. */
async function findUntraced(checkout: Checkout, bases: Base[], live: RemoteFile[]): Promise<Set<string>> {
  const ids = new Set(bases.map(({ target_file_id }) => target_file_id));
  for (const { target_file_id } of live) ids.delete(target_file_id);
  if (ids.size === 0) return ids;
  for (const { target_file_id } of await listRemote(checkout, { deleted: true })) ids.delete(target_file_id);
  return ids;
}

export async function listRemote(
  { project, sender }: Checkout,
  { deleted = false }: { deleted?: boolean } = {},
): Promise<RemoteFile[]> {
  try {
    return (await project.files(deleted)).map(({ export_ending, ...file }) => ({ ...file, ending: export_ending }));
  } catch (error) {
    if (!hasCode(error, "project_not_found")) throw error;
    if (sender === "local") return [];
    throw new Error((error as Error).message.replace("Send project as", "Set --project to"), { cause: error });
  }
}

/** The service checks paths too, but it is this process that would do the damage. */
export function isWritable(path: string): boolean {
  const impossible = process.platform === "win32" && /[<>:"|?*]|[. ](\/|$)/.test(path);
  const isBad = (name: string): boolean => isReserved(name) || Buffer.byteLength(name) > 255;
  return !impossible && !pathProblem(path) && !path.split("/").some(isBad);
}

/** Takes into the state those announced writes that turn out to have happened. */
export async function confirm(
  project: RemoteProject,
  state: SyncState,
  intentions: Intention[],
  remotes: RemoteFile[],
  locals: LocalFile[],
): Promise<void> {
  const localHashes = new Map(locals.map(({ path, hash }) => [path, hash]));
  const byId = new Map(remotes.map((file) => [file.target_file_id, file]));
  const byPath = new Map(remotes.map((file) => [file.path, file]));
  const overtaken: { path: string; rev: string; bytes: number; accept(): void }[] = [];
  for (const { replaces, base, proof } of intentions) {
    if ("hash" in proof) {
      if (localHashes.get(proof.path) === proof.hash) state.replace(replaces, base);
      continue;
    }
    const remote = base.target_file_id ? byId.get(base.target_file_id) : byPath.get(proof.path);
    if (!remote) continue;
    const accept = (): void => state.replace(replaces, { ...base, target_file_id: remote.target_file_id });
    if (remote.rev === proof.rev) accept();
    else overtaken.push({ ...remote, rev: proof.rev, accept });
  }
  for (const batch of inBatches(overtaken, ({ bytes }) => bytes)) {
    const texts = await project.texts(batch);
    for (const [index, { accept }] of batch.entries()) if (texts[index] !== undefined) accept();
  }
}
