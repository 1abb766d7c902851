import { createHash } from "node:crypto";
import type { Connection } from "../support/mcp-client.ts";
import { succeeded } from "./measure.ts";

export const KB = 1000;
export const MB = 1000 * KB;

export type Client = Pick<Connection, "call">;

export function inProject({ call }: Client, project: string): Client {
  return { call: (tool, args) => call(tool, { ...args, project }) };
}

/** Valid TypeScript of about this many bytes, which compresses about as well as real code. */
export function source(bytes: number, note = "") {
  return functions(
    bytes,
    (name, field, label, index) =>
      `export function load_${name}(input: Request, limit = ${index}): string {\n` +
      `  // Reads ${label} from the request${note}.\n` +
      `  const value = input.headers.get("x-${field}") ?? "";\n` +
      "  return value.slice(0, limit);\n}\n\n",
  );
}

export function pythonSource(bytes: number) {
  return functions(
    bytes,
    (name, field, label, index) =>
      `def load_${name}(request: dict, limit: int = ${index}) -> str:\n` +
      `    """Reads ${label} from the request."""\n` +
      `    value = request.headers.get("x-${field}") or ""\n` +
      "    return value[:limit]\n\n",
  );
}

function functions(bytes: number, write: (name: string, field: string, label: string, index: number) => string) {
  const parts: string[] = [];
  for (let index = 0, size = 0; size < bytes; index++) {
    const word = createHash("md5").update(String(index)).digest("hex");
    parts.push(write(word.slice(0, 8), word.slice(8, 16), word.slice(16), index));
    size += Buffer.byteLength(parts[index]);
  }
  return parts.join("");
}

/** The same, with lines `const slot0 = 0;` and so on in its middle, for edits to count up. */
export function sourceWithSlots(bytes: number, slots = 1) {
  return inMiddleOf(source(bytes), Array.from({ length: slots }, (_, slot) => `const slot${slot} = 0;\n`).join(""));
}

export function inMiddleOf(text: string, lines: string) {
  const middle = text.indexOf("\n\n", text.length / 2) + 2;
  return text.slice(0, middle) + lines + text.slice(middle);
}

export function bump(count: number, slot = 0) {
  return { match: `slot${slot} = ${count};`, replace: `slot${slot} = ${count + 1};` };
}

/** Imports a file, and returns a function that makes its next one-line `submit_edits`, with a guard and a key. */
export async function submitter({ call }: Client, bytes: number) {
  const content = sourceWithSlots(bytes);
  const { target_file_id } = succeeded(await call("initialize_target", { filename: "bench.ts", content }));
  let version = 0;
  const edit = async () => {
    const guard = { expected_target_version: version, client_request_id: crypto.randomUUID() };
    succeeded(await call("submit_edits", { target_file_id, intent: "Count", ...guard, edits: [bump(version++)] }));
  };
  return Object.assign(edit, { target_file_id });
}

export async function createFile({ call }: Client, path: string, content: string): Promise<string> {
  return succeeded(await call("commit", { intent: "Add", files: [{ path, content }] })).files[0].rev;
}

/** Returns a function that makes the next one-line `commit` to a slot, from the rev of its own last reply. */
export function committer({ call }: Client, path: string, firstRev: string, slot = 0) {
  const state = { rev: firstRev, count: 0 };
  const edit = async () => {
    const files = [{ path, rev: state.rev, edits: [bump(state.count++, slot)] }];
    const reply = await call("commit", { intent: "Count", client_request_id: crypto.randomUUID(), files });
    state.rev = succeeded(reply).files[0].rev;
  };
  return Object.assign(edit, { state });
}
