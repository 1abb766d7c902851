import * as z from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { LIMITS } from "../../core/limits.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import type { Caller } from "../caller.ts";
import { openFiles } from "../read/open-files.ts";
import { type Failure, invalidArgument } from "../replies.ts";
import { type FileFailure, notText } from "../tree/entry-failure.ts";
import { openRev } from "../tree/revs.ts";
import type { ViewName } from "../tree/view.ts";

export const exportRequest = z.strictObject({
  files: z.strictObject({ path: z.string(), rev: z.string().optional() }).array().min(1),
});

type ExportedFile = { path: string; rev: string; content: string } | FileFailure;

/** LF texts, in the order asked for. A bad entry fails alone. */
export async function exportFiles(
  caller: Caller,
  name: ViewName,
  { files: wanted }: z.infer<typeof exportRequest>,
): Promise<{ files: ExportedFile[] } | Failure> {
  const view = await openFiles(caller, name, wanted, LIMITS.filesPerCommit);
  if (!view.ok) return view.failure;
  const files: ExportedFile[] = [];
  let bytes = 0;
  for (const { path, rev } of wanted) {
    const found = view.open(path);
    if (!found.ok) {
      files.push(found.failure);
      continue;
    }
    const { target } = found;
    const unfit = notText(target);
    if (unfit) {
      files.push(unfit);
      continue;
    }
    const opened = await openRev(caller, target, rev);
    if (!opened.ok) {
      files.push(opened.failure);
      continue;
    }
    const { state } = opened;
    // The load counts a file once, however often it is named.
    bytes += utf8Length(state.text);
    if (bytes > LIMITS.loadedBytesPerCall) {
      const detail = `One export may hold ${LIMITS.loadedBytesPerCall} bytes of text. Name fewer files.`;
      return invalidArgument(detail, "request_too_large");
    }
    files.push({ path, rev: formatRev(state.version, state.hash), content: state.text });
  }
  return { ...view.fields, files };
}
