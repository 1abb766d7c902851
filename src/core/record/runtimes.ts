/** How operations behave. Records name their runtime, so a row may be added but never changed. */
export interface Runtime {
  overlapAware: boolean;
  enforceSingleton: boolean;
  spanOps: boolean;
  replaceAllOps: boolean;
  spanContext: boolean;
}

export const BATCH_RUNTIME = "patchdiff-observed-batch-r1";

const V1 = { overlapAware: false, enforceSingleton: false, spanOps: false, replaceAllOps: false, spanContext: false };
const V2 = { ...V1, overlapAware: true };
const V2_2 = { ...V2, enforceSingleton: true };
const V3 = { ...V2_2, spanOps: true };
const V5 = { ...V3, spanContext: true };

export const RUNTIMES = {
  "patchdiff-mvp-0.1.0": V1,
  "patchdiff-mvp-0.2.0": V2,
  "patchdiff-mvp-0.2.1": V2,
  "patchdiff-mvp-0.2.2": V2_2,
  "patchdiff-mvp-0.3.0": V3,
  "patchdiff-mvp-0.4.0": { ...V3, replaceAllOps: true },
  "patchdiff-mvp-0.5.0": V5,
  [BATCH_RUNTIME]: V5,
} as const satisfies Record<string, Runtime>;

export type RuntimeVersion = keyof typeof RUNTIMES;

export function isRuntimeVersion(name: string): name is RuntimeVersion {
  return Object.hasOwn(RUNTIMES, name);
}
