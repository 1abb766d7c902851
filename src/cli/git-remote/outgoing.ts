// Turns a difference between two of git's trees into files to stage.

import { spawn } from "node:child_process";
import { sha256 } from "../../core/text/hash.ts";
import {
  MAX_TEXT_FILE_BYTES,
  storedBinary,
  storedFile,
  storedLink,
  storedSubmodule,
} from "../../core/tree/stored-form.ts";
import type { Entry } from "../../core/wire/staging.ts";
import { MODES } from "../git/modes.ts";
import type { Outgoing } from "../remote/staging.ts";
import { ByteReader } from "./byte-reader.ts";
import type { TreeEntry } from "./objects.ts";
import type { HeldChange } from "./storable.ts";

export async function* outgoingOf(changes: HeldChange[], repo = "."): AsyncGenerator<Outgoing> {
  using blobs = openBlobs(
    changes.flatMap(({ after }) => (after && after.mode !== MODES.submodule ? [after.id] : [])),
    repo,
  );
  for (const { name, from, before, after, bytes } of changes) {
    const { entry = null, chunks } = after ? await formOf(after, bytes, blobs, repo) : {};
    const unchanged = (entry && !entry.pointer && before?.id === after?.id && before?.mode !== MODES.link) || undefined;
    yield { file: { path: name.toString(), from: from?.toString(), entry, unchanged }, chunks };
  }
}

async function formOf(
  { mode, id }: TreeEntry,
  bytes: number,
  blobs: ByteReader,
  repo: string,
): Promise<{ entry: Entry; chunks: Outgoing["chunks"] }> {
  if (mode === MODES.submodule) return storedSubmodule(id);
  const executable = mode === MODES.executable;
  if (bytes <= MAX_TEXT_FILE_BYTES) {
    const content = await blobs.wholeBlob();
    return mode === MODES.link ? storedLink(content) : storedFile(content, executable);
  }
  const hashes = await Array.fromAsync(blobs.blob(), (chunk) => sha256(chunk));
  async function* readAgain(): AsyncGenerator<Buffer> {
    using again = openBlobs([id], repo);
    yield* again.blob();
  }
  return { entry: storedBinary(hashes, bytes, executable), chunks: readAgain };
}

/** Git runs ahead of the reader only as far as a pipe holds. */
function openBlobs(ids: string[], repo: string): ByteReader & Disposable {
  const child = spawn("git", ["-C", repo, "cat-file", "--batch", "--buffer"], { stdio: ["pipe", "pipe", "inherit"] });
  // Its failure shows as the end of its output.
  child.stdin.on("error", () => {}).end(ids.map((id) => `${id}\n`).join(""));
  const close = (): void => void child.stdout.destroy();
  return Object.assign(new ByteReader("cat-file", child.stdout), { [Symbol.dispose]: close });
}
