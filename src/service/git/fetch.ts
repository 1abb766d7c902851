import * as z from "zod";
import type { GitRefs } from "../../core/wire/git.ts";
import { historyMark, loadGitRefs } from "../../store/git.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";

export { listGitPushes, loadGitLog, type Stretch } from "../../store/git.ts";

export const refsRequest = z.strictObject({
  seen: cursorOf(historyMark).optional(),
  format: z.literal("2", "Upgrade the patchdiff command to the release of the service"),
});

export async function gitRefs(
  caller: Caller,
  project: string,
  { seen }: z.infer<typeof refsRequest>,
): Promise<GitRefs> {
  const { latest, mark_of_seen, ...lines } = await loadGitRefs(caller.db, project, seen);
  return { ...lines, seen: encodeCursor(latest), rewritten: seen !== undefined && seen.mark !== mark_of_seen };
}

const position = z.coerce.number().pipe(z.int32().nonnegative());

export const stretchRequest = z.strictObject({
  branch_id: z.uuid().optional(),
  after: position,
  through: position,
  slice: position.optional(),
  slices: position.pipe(z.int().min(1)).optional(),
});
