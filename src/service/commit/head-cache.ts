import { LRUCache } from "lru-cache";
import type { Placement, TargetState } from "../../core/tree/target.ts";
import type { WantedTarget } from "../../store/load.ts";
import type { Caller } from "../caller.ts";

/** A target's row. */
export interface Head extends TargetState {
  id: string;
  project: string | null;
  contentType: string;
  editingCycleId: string;
  pathEventCount: number;
  placement: Placement;
}

// Each target as this isolate last saw it. Only ever a hint: nothing from here reaches a caller
// until Postgres has confirmed that it is current and that the caller may see it.
const heads = new LRUCache<string, Head>({
  maxSize: 12 * 1024 * 1024,
  sizeCalculation: ({ text, placement }) => 2 * (text.length + placement.path.length) + 1024,
});
const idsByPath = new LRUCache<string, string>({ max: 4096 });

/** Identifies a wanted target within this isolate, before it has been loaded. */
export function addressOf(caller: Caller, project: string | null | undefined, wanted: WantedTarget): string {
  return `${caller.key.tenant_id} ${"id" in wanted ? wanted.id.toLowerCase() : `${project}/${wanted.path}`}`;
}

export function cachedHead(caller: Caller, project: string | undefined, wanted: WantedTarget): Head | undefined {
  const address = addressOf(caller, project, wanted);
  if ("id" in wanted) return heads.get(address);
  const head = heads.get(idsByPath.get(address) ?? "");
  return head?.placement.path === wanted.path && !head.placement.deleted ? head : undefined;
}

export function cacheHead(caller: Caller, head: Head): void {
  // Field by field, so that a loaded target's history is not kept along with it.
  const { id, project, text, version, hash, contentType, editingCycleId, pathEventCount, placement } = head;
  const address = addressOf(caller, project, { id });
  heads.set(address, { id, project, text, version, hash, contentType, editingCycleId, pathEventCount, placement });
  if (project !== null && !placement.deleted) idsByPath.set(addressOf(caller, project, placement), address);
}

export function forgetHead(caller: Caller, id: string): void {
  heads.delete(addressOf(caller, null, { id }));
}
