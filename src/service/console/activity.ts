import {
  type Attempt,
  type AttemptFilter,
  countAttempts,
  EVERY_BRANCH,
  findAttempts,
  type HourlyCount,
  listAttempts,
} from "../../store/attempts.ts";
import type { Caller } from "../caller.ts";
import { pathToSearch } from "../key-scope.ts";

export type { Attempt };
export { EVERY_BRANCH };

const ATTEMPTS_PER_PAGE = 40;

export interface Feed {
  attempts: Attempt[];
  /** The `before` of the next page, if there is one. */
  older: number | undefined;
}

export async function activityFeed(
  caller: Caller,
  filter: AttemptFilter,
  { status, before, limit = ATTEMPTS_PER_PAGE }: { status?: Attempt["status"]; before?: number; limit?: number },
): Promise<Feed> {
  const found = await listAttempts(caller.db, narrowed(caller, filter), { status, before, limit: limit + 1 });
  const attempts = found.slice(0, limit);
  return { attempts, older: found.length > limit ? attempts.at(-1)?.changeset_sequence : undefined };
}

function narrowed(caller: Caller, filter: AttemptFilter): AttemptFilter {
  return { ...filter, within: pathToSearch(caller, filter.path) };
}

/** A path that names no file or folder of any attempt is taken as a part of one, as a bare file name is. */
export async function widenedIfEmpty(caller: Caller, filter: AttemptFilter): Promise<AttemptFilter> {
  const { project, branch, path } = filter;
  if (path === undefined) return filter;
  const [found] = await listAttempts(caller.db, narrowed(caller, { project, branch, path }), { limit: 1 });
  return found ? filter : { ...filter, path: undefined, pathPart: path };
}

/** Those that the key may see, newest first. */
export async function attemptsNamed({ db }: Caller, ids: string[]): Promise<Attempt[]> {
  return ids.length > 0 ? findAttempts(db, ids) : [];
}

export const ATTEMPTS_COUNTED = 10_000;
const REASONS_NAMED = 4;
const HOUR_MS = 3_600_000;
const SCALES = { hour: { ms: HOUR_MS, count: 24 }, day: { ms: 24 * HOUR_MS, count: 30 } };

export interface Bucket {
  start: string;
  accepted: number;
  rejected: number;
}

export interface Trend {
  unit: keyof typeof SCALES;
  /** Oldest first, ending with the present one. */
  buckets: Bucket[];
  /** Commonest first. */
  reasons: { code: string; count: number }[];
}

/** Attempts by day or, if all of them are that recent, by hour. */
export async function attemptTrend(caller: Caller, filter: AttemptFilter): Promise<Trend> {
  const now = Date.now();
  const startOf = ({ ms, count }: (typeof SCALES)["day"]): number => (Math.floor(now / ms) - count + 1) * ms;
  const counts = await countAttempts(
    caller.db,
    narrowed(caller, filter),
    new Date(startOf(SCALES.day)),
    ATTEMPTS_COUNTED,
  );
  const unit = counts.every(({ hour }) => Date.parse(hour) >= startOf(SCALES.hour)) ? "hour" : "day";
  const scale = SCALES[unit];
  const start = startOf(scale);

  const buckets = Array.from({ length: scale.count }, (_, index) => ({
    start: new Date(start + index * scale.ms).toISOString(),
    accepted: 0,
    rejected: 0,
  }));
  for (const { hour, code, count } of counts) {
    // The database's clock may be a little ahead.
    const bucket = buckets[Math.min(scale.count - 1, Math.floor((Date.parse(hour) - start) / scale.ms))];
    if (bucket) bucket[code === null ? "accepted" : "rejected"] += count;
  }
  return { unit, buckets, reasons: commonestReasons(counts) };
}

function commonestReasons(counts: HourlyCount[]): Trend["reasons"] {
  const totals = new Map<string, number>();
  for (const { code, count } of counts) if (code !== null) totals.set(code, (totals.get(code) ?? 0) + count);
  return [...totals]
    .map(([code, count]) => ({ code, count }))
    .sort((a, b) => b.count - a.count || a.code.localeCompare(b.code))
    .slice(0, REASONS_NAMED);
}
