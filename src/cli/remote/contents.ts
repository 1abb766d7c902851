import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { sha256 } from "../../core/text/hash.ts";
import { pointee } from "../../core/tree/pointer.ts";
import { unframed } from "../../core/wire/frames.ts";
import type { Version } from "../../core/wire/v1.ts";
import type { RemoteProject } from "./project.ts";
import { parseReply } from "./request.ts";

const textsReply = z.object({ texts: z.string().nullable().array().min(1) });

/** A rev is looked for in every view of the file. */
export type TextName = Version | { id: string; rev: string };

/** Gives these LF texts, if asked in their order. Undefined for one that is erased, withheld or unknown. */
export function textsOf(project: RemoteProject, names: TextName[]): (name: TextName) => Promise<string | undefined> {
  return inOrder(names, async (batch) => {
    const versions = batch.map((name) => ("rev" in name ? name : { id: name.id, version: name.version }));
    return parseReply(textsReply, await project.request("texts", { versions })).texts.map((text) => text ?? undefined);
  });
}

/** Gives the bytes of the binaries among these entries, if asked in their order. */
export function binariesOf(
  project: RemoteProject,
  entries: { pointer?: string }[],
): (entry: { pointer?: string }) => AsyncGenerator<Buffer> {
  const chunkOf = inOrder(entries.flatMap(hashesOf), async (hashes) => {
    return unframed(await project.requestBytes("download", { hashes })) ?? [];
  });
  return async function* (entry) {
    for (const hash of hashesOf(entry)) {
      const chunk = await chunkOf(hash);
      if (!chunk || sha256(chunk) !== hash)
        throw new Error("A download was damaged on its way. Run the command again.");
      yield chunk;
    }
  };
}

function hashesOf(entry: { pointer?: string }): string[] {
  const found = pointee(entry);
  return found?.kind === "binary" ? found.chunks : [];
}

/** `load` gives the values of as many leading keys as fit in a reply. Only one reply is held at a time. */
function inOrder<Key, Value>(
  keys: Key[],
  load: (batch: Key[]) => Promise<Value[]>,
): (key: Key) => Promise<Value | undefined> {
  let held = Promise.resolve(new Map<Key | undefined, Value>());
  let first = 0;
  return async (key) => {
    if (!(await held).has(key)) {
      first = keys.indexOf(key, first);
      const batch = [...new Set(keys.slice(first, first + LIMITS.filesPerList))];
      held = load(batch).then((values) => new Map(values.map((value, index) => [batch[index], value])));
    }
    return (await held).get(key);
  };
}
