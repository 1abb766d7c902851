import type { TargetState } from "../tree/target.ts";

export interface Guards {
  expected_target_version?: number;
  expected_current_hash?: string;
}

/** A target as a submission meets it. */
export type EditingTarget = TargetState & { editingCycleId: string };

/** The first guard that is present and differs. */
export function failedGuard(target: Omit<TargetState, "text">, guards: Guards): "version" | "hash" | undefined {
  if ((guards.expected_target_version ?? target.version) !== target.version) return "version";
  return (guards.expected_current_hash?.toLowerCase() ?? target.hash) === target.hash ? undefined : "hash";
}
