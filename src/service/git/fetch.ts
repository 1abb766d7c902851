import { z } from "zod";
import { LIMITS } from "../../core/limits.ts";
import type { GitRefs } from "../../core/wire/git.ts";
import { versionSchema } from "../../core/wire/v1.ts";
import { historyMark, loadGitRefs } from "../../store/git.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { oldTexts } from "../project/texts.ts";

export { listGitPushes, loadGitLog, type Stretch } from "../../store/git.ts";

/** A reply ends with the text that reaches this length. */
const REPLY_CHARS = 2 * 1024 * 1024;

export const refsRequest = z.strictObject({ seen: cursorOf(historyMark).optional() });

export async function gitRefs(
  caller: Caller,
  project: string,
  { seen }: z.infer<typeof refsRequest>,
): Promise<GitRefs> {
  const { latest, mark_of_seen, ...lines } = await loadGitRefs(caller.db, project, seen);
  return { ...lines, seen: encodeCursor(latest), rewritten: seen !== undefined && seen.mark !== mark_of_seen };
}

const position = z.coerce.number().pipe(z.int32().nonnegative());

export const stretchRequest = z.strictObject({ branch_id: z.uuid().optional(), after: position, through: position });

export const textsRequest = z.strictObject({ versions: versionSchema.array().min(1).max(LIMITS.filesPerCommit) });

/** The LF texts of the leading versions, and at least of the first. Null for one that the key cannot have. */
export async function gitTexts(caller: Caller, { versions }: z.infer<typeof textsRequest>): Promise<(string | null)[]> {
  const textOf = oldTexts(caller, versions);
  const texts: (string | null)[] = [];
  let chars = 0;
  for (const version of versions) {
    const text = (await textOf(version)) ?? null;
    texts.push(text);
    chars += text?.length ?? 0;
    if (chars >= REPLY_CHARS) break;
  }
  return texts;
}
