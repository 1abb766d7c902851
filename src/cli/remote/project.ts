import { randomUUID } from "node:crypto";
import * as z from "zod";
import { parseRev } from "../../core/change/rev.ts";
import type { LineEndings } from "../../core/text/canonical.ts";
import { MAIN } from "../../core/tree/branch-names.ts";
import { type MergeReply, type MergeRequest, mergeReplySchema } from "../../core/wire/merge.ts";
import { type Landed, type Landing, landedSchema } from "../../core/wire/staging.ts";
import {
  type FileChange,
  fileChangeSchema,
  type HistoryRecord,
  historyRecordSchema,
  type KeyScope,
  keyScopeSchema,
  listedFileSchema,
} from "../../core/wire/v1.ts";
import type { Snapshot } from "../folder/local-file.ts";
import { hasCode, Refusal } from "../terminal/errors.ts";
import { inBatches } from "./batches.ts";
import { textsOf } from "./contents.ts";
import { type Endpoint, findEndpoint, type ProjectOptions } from "./endpoint.ts";
import { parseReply, request, requestBytes } from "./request.ts";
import { callTool, type ToolResult } from "./tools.ts";

export interface RemoteFile extends Snapshot {
  target_file_id: string;
  origin_id?: string;
  rev: string;
  bytes: number;
  line_endings: LineEndings;
}

const lineages = z.object({ files: z.object({ changes: fileChangeSchema.array() }).array() });
const historyPage = z.object({ records: historyRecordSchema.array(), next_cursor: z.string().nullable() });

/** The project that the options name, else the key's, else the `usual` one of the key's tenant, else "default". */
export async function openProject(
  options: ProjectOptions,
  dir: string,
  usual?: (tenantId: string) => string | undefined,
): Promise<RemoteProject> {
  const endpoint = findEndpoint({ url: options.url, token: options.apiKey }, "api_key", dir);
  const scope = parseReply(keyScopeSchema, await request(endpoint, "/v1/key"));
  const name = options.project ?? scope.project ?? usual?.(scope.tenant_id) ?? "default";
  if (["", ".", ".."].includes(name)) throw new Error(`"${name}" cannot name a project. Give --project a name.`);
  if (scope.project !== null && name !== scope.project) {
    throw new Error(`This key reaches only the project "${scope.project}". Leave --project out.`);
  }
  return new RemoteProject(endpoint, scope, name);
}

export function titleOf(project: string, branch: string | undefined): string {
  return `${branch === undefined ? "" : `branch "${branch}" of `}project "${project}"`;
}

export function versionOf({ rev }: { rev: string }): number {
  return parseRev(rev)?.version ?? 0;
}

/** A branch's copy under the id of its origin, so that a file is the same one in every view. */
export function byOrigin<File extends { target_file_id: string; origin_id?: string }>(file: File): File {
  return { ...file, target_file_id: file.origin_id ?? file.target_file_id };
}

/** One project of the service, or one of its branches, as one key sees it. */
export class RemoteProject {
  readonly name: string;
  readonly scope: KeyScope;
  /** Undefined for main. */
  readonly branch: string | undefined;
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint, scope: KeyScope, name: string, view: string = MAIN) {
    this.branch = view === MAIN ? undefined : view;
    this.#endpoint = endpoint;
    this.scope = scope;
    this.name = name;
  }

  async files(deleted: boolean, at?: number): Promise<RemoteFile[]> {
    const query = { deleted: String(deleted), ...(at !== undefined && { at: String(at) }) };
    const lines = (await this.request(this.inView("files", query))).split("\n");
    const listed = lines.flatMap((line) => (line ? [parseReply(listedFileSchema, line)] : []));
    return listed.map(({ export_ending, ...file }) => ({ ...file, ending: export_ending }));
  }

  /** The live files. A project exists only from its first file on, so one that is not found has none. */
  filesIfAny(at?: number): Promise<RemoteFile[]> {
    return this.files(false, at).catch((error) => {
      if (hasCode(error, "project_not_found")) return [];
      throw error;
    });
  }

  /** `view` is a branch, or "main". */
  on(view: string): RemoteProject {
    return new RemoteProject(this.#endpoint, this.scope, this.name, view);
  }

  get view(): string {
    return this.branch ?? MAIN;
  }

  get title(): string {
    return titleOf(this.name, this.branch);
  }

  /** LF texts in the order wanted, from main or any branch. Undefined where the file never had that rev. */
  async texts(wanted: { target_file_id: string; rev: string }[]): Promise<(string | undefined)[]> {
    const names = wanted.map(({ target_file_id, rev }) => ({ id: target_file_id, rev }));
    return Array.fromAsync(names, textsOf(this, names));
  }

  /**
   * Each item with the latest changes at its path, oldest first. They include the last one that left the text `hash`
   * there. A branch's copy goes by the id of its origin.
   */
  async *lineages<Item>(
    items: Item[],
    ask: (item: Item) => { path: string; hash?: string },
  ): AsyncGenerator<[Item, FileChange[]]> {
    for await (const batch of inBatches(items)) {
      const { files } = parseReply(lineages, await this.request(this.inView("lineage"), { files: batch.map(ask) }));
      for (const [index, item] of batch.entries()) yield [item, files[index]?.changes.map(byOrigin) ?? []];
    }
  }

  async *history(): AsyncGenerator<HistoryRecord> {
    for (let route: string | undefined = this.inView("history"); route; ) {
      const { records, next_cursor }: z.infer<typeof historyPage> = parseReply(historyPage, await this.request(route));
      yield* records;
      route = next_cursor === null ? undefined : this.inView("history", { cursor: next_cursor });
    }
  }

  /** Makes one changeset of staged lists. A rejection binds a request key, so each call has its own. */
  async land(landing: Omit<Landing, "branch" | "client_request_id">): Promise<Landed> {
    const body = { ...landing, branch: this.view, client_request_id: randomUUID() };
    return parseReply(landedSchema, await this.request("land", body));
  }

  call(tool: string, input: object): Promise<ToolResult> {
    return callTool(this.#endpoint, tool, { project: this.name, branch: this.view, ...input });
  }

  /** A call for which any failure ends the command. */
  async ask<Reply>(schema: z.ZodType<Reply>, tool: string, input: object = {}): Promise<Reply> {
    const reply = await this.call(tool, input);
    if (!reply.ok) throw new Refusal(reply);
    return parseReply(schema, reply.json);
  }

  async *pages<Page extends { next_cursor: string | null }>(
    schema: z.ZodType<Page>,
    tool: string,
    input: object,
  ): AsyncGenerator<Page> {
    let cursor: string | null = null;
    do {
      const page: Page = await this.ask(schema, tool, { ...input, cursor });
      yield page;
      cursor = page.next_cursor;
    } while (cursor !== null);
  }

  inView(route: string, query: Record<string, string> = {}): string {
    return `${route}?${new URLSearchParams({ branch: this.view, ...query })}`;
  }

  openSocket(route: string): WebSocket {
    const { url, token } = this.#endpoint;
    // Node's WebSocket takes headers, unlike a browser's, whose types these are.
    const options = { headers: { authorization: `Bearer ${token}` } } as unknown as string[];
    return new WebSocket(`${url}/v1/projects/${encodeURIComponent(this.name)}/${route}`, options);
  }

  /** `route` starts below the project. */
  async merge(body: MergeRequest): Promise<MergeReply> {
    return parseReply(mergeReplySchema, await request(this.#endpoint, "/v1/merge", { body }));
  }

  requestBytes(route: string, body?: object, signal?: AbortSignal): Promise<Buffer> {
    return requestBytes(this.#endpoint, `/v1/projects/${encodeURIComponent(this.name)}/${route}`, { body, signal });
  }

  async request(route: string, body?: object, signal?: AbortSignal): Promise<string> {
    return (await this.requestBytes(route, body, signal)).toString();
  }
}
