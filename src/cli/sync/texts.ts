import { applySplices } from "../../core/change/splice.ts";
import { canonicalText } from "../../core/text/canonical.ts";
import { sha256 } from "../../core/text/hash.ts";
import { inBatches } from "../remote/batches.ts";
import { readAgain } from "./local-file.ts";
import { mergeTexts } from "./merge-text.ts";
import { type Pair, type Snapshot, StaleError } from "./model.ts";
import type { Session } from "./session.ts";

export interface Step extends Pair {
  /** What the receiving side is to hold. */
  result: Snapshot | undefined;
  /** The text comes from both sides. */
  merges?: boolean;
  /** It loses its place to another file, and must not count as a deletion to send back. */
  evicted?: boolean;
}

/** A side with no file, or whose text the step has no use for, has "". All but `raw` are LF text. */
export interface Texts {
  raw: string;
  local: string;
  remote: string;
  result: string;
  conflict?: string;
}

/** The steps with their texts, a batch at a time, so that memory does not grow with the tree. */
export async function* withTexts(session: Session, steps: Step[]): AsyncGenerator<[Step, Texts][]> {
  for (const batch of inBatches(steps, ({ local, remote }) => Math.max(local?.bytes ?? 0, remote?.bytes ?? 0))) {
    const remotes = await download(session, batch, (step) => (needsRemoteText(step) ? step.remote?.rev : undefined));
    const bases = await download(session, batch, ({ merges, base }) => (merges ? base?.rev : undefined));
    yield batch.map((step) => [step, textsOf(session, step, remotes.get(step), bases.get(step))]);
  }
}

function needsRemoteText({ local, remote, result }: Step): boolean {
  return result !== undefined && remote !== undefined && remote.hash !== local?.hash;
}

async function download(
  { project }: Session,
  steps: Step[],
  revOf: (step: Step) => string | undefined,
): Promise<Map<Step, string | undefined>> {
  const wanted = steps.flatMap((step) => {
    const rev = revOf(step);
    return step.remote && rev ? [{ step, path: step.remote.path, rev }] : [];
  });
  const texts = await project.texts(wanted);
  return new Map(wanted.map(({ step }, index) => [step, texts[index]]));
}

function textsOf(
  { root, winner }: Session,
  step: Step,
  fetched: string | undefined,
  atBaseRev: string | undefined,
): Texts {
  if (needsRemoteText(step) && (fetched === undefined || sha256(fetched) !== step.remote?.hash)) {
    throw new StaleError(`${step.remote?.path} keeps changing in the service.`);
  }
  const raw = step.local ? readAgain(root, step.local) : "";
  const local = canonicalText(raw);
  const remote = fetched ?? (step.remote?.hash === step.local?.hash ? local : "");
  const sides = { raw, local, remote };
  if (!step.merges) return { ...sides, result: step.result?.hash === step.local?.hash ? local : remote };

  const base = atBaseRev === undefined ? undefined : applySplices(atBaseRev, step.base?.from_rev ?? []);
  if (base === undefined || sha256(base) !== step.base?.hash) {
    if (winner) return { ...sides, result: sides[winner] };
    return { ...sides, result: "", conflict: "changed on both sides, and their common version cannot be loaded" };
  }
  const { text, clashLine } = winner === "local" ? mergeTexts(base, local, remote) : mergeTexts(base, remote, local);
  const conflict = clashLine && !winner ? `changed on both sides at line ${clashLine}` : undefined;
  return { ...sides, result: text, conflict };
}
