import { MAX_FAILURES } from "../../../core/edit/edit-failure.ts";
import { caseTwin } from "../../../core/edit/text-warnings.ts";
import { twinFinder } from "../../../core/tree/path-clashes.ts";
import type { Caller } from "../../caller.ts";
import type { State, Target } from "../../commit/state.ts";
import type { Outliner } from "../../outlines.ts";
import type { EntryFailure } from "../entry-failure.ts";
import type { PlannedFile } from "./plan-entry.ts";
import { checkSyntax } from "./syntax-check.ts";

export interface FileToCheck {
  change: PlannedFile;
  /** Undefined for a new file. */
  target: Target | undefined;
  allowSyntaxErrors: boolean | undefined;
}

export interface Checking {
  caller: Caller;
  /** The project, or a branch's store. */
  source: string;
  state: State;
  outline: Outliner;
}

/**
 * What a commit and a merge check once their files are planned. It adds warnings to the changes, and returns what
 * refuses them. `failed` other files could not be planned.
 */
export async function checkFiles(
  { state, outline }: Checking,
  files: FileToCheck[],
  failed: number,
): Promise<EntryFailure[]> {
  const changes = files.map(({ change }) => change);
  warnOfTwins(changes, state.twins ?? []);
  const failures: EntryFailure[] = [];
  // The parser's limit goes first to symbols, which an edit cannot do without, and last to new files, which only warn.
  for (const { change, target, allowSyntaxErrors } of files.toSorted((a, b) => Number(!a.target) - Number(!b.target))) {
    if (allowSyntaxErrors || failed + failures.length >= MAX_FAILURES) continue;
    const checked = await checkSyntax(target, change.write, outline);
    if (Array.isArray(checked)) change.warnings.push(...checked);
    else failures.push(checked);
  }
  return failures;
}

function warnOfTwins(changes: PlannedFile[], stored: string[]): void {
  const placed = changes.filter(({ delta: { file } }) => file.beforePath !== file.afterPath);
  const left = placed.map(({ delta }) => delta.file.beforePath);
  const filled = placed.flatMap(({ delta }) => delta.file.afterPath ?? []);
  const twinOf = twinFinder([...stored.filter((path) => !left.includes(path)), ...filled]);
  for (const { delta, warnings } of placed) {
    const twin = delta.file.afterPath === null ? undefined : twinOf(delta.file.afterPath);
    if (twin !== undefined) warnings.push(caseTwin(twin));
  }
}
