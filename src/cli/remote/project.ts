import { z } from "zod";
import {
  type HistoryRecord,
  historyRecordSchema,
  type KeyScope,
  type ListedFile,
  listedFileSchema,
} from "../../core/wire/v1.ts";
import type { Endpoint } from "./endpoint.ts";
import { hasCode, parseReply, request } from "./request.ts";
import type { CallTool } from "./tools.ts";

export interface Revision {
  path: string;
  rev: string;
}

const exported = z.object({ files: z.object({ content: z.string().optional() }).array() });
const historyPage = z.object({ records: historyRecordSchema.array(), next_cursor: z.string().nullable() });

/** One project of the service, as one key sees it. */
export class RemoteProject {
  readonly name: string;
  readonly scope: KeyScope;
  readonly #endpoint: Endpoint;
  #callTool: CallTool | undefined;

  constructor(endpoint: Endpoint, scope: KeyScope, name: string) {
    this.#endpoint = endpoint;
    this.scope = scope;
    this.name = name;
  }

  async files(deleted: boolean): Promise<ListedFile[]> {
    const lines = (await this.#request(`files?deleted=${deleted}`)).split("\n");
    return lines.flatMap((line) => (line ? [parseReply(listedFileSchema, line)] : []));
  }

  /** LF texts in the order wanted; undefined where the path has no such rev, or it lies too far back to load. */
  async texts(wanted: Revision[]): Promise<(string | undefined)[]> {
    if (wanted.length === 0) return [];
    try {
      const reply = await this.#request("export", { files: wanted.map(({ path, rev }) => ({ path, rev })) });
      return parseReply(exported, reply).files.map(({ content }) => content);
    } catch (error) {
      // Only the service knows how much history lies between an old rev and the head.
      if (!hasCode(error, "request_too_large", "too_many_files")) throw error;
      if (wanted.length === 1) return [undefined];
      const half = wanted.length >> 1;
      return [...(await this.texts(wanted.slice(0, half))), ...(await this.texts(wanted.slice(half)))];
    }
  }

  async *history(): AsyncGenerator<HistoryRecord> {
    for (let route: string | undefined = "history"; route; ) {
      const { records, next_cursor }: z.infer<typeof historyPage> = parseReply(historyPage, await this.#request(route));
      yield* records;
      route = next_cursor === null ? undefined : `history?cursor=${encodeURIComponent(next_cursor)}`;
    }
  }

  async call(tool: string, input: Record<string, unknown>): Promise<string> {
    // Loaded late, since most commands never call a tool.
    this.#callTool ??= await (await import("./tools.ts")).connectTools(this.#endpoint);
    return this.#callTool(tool, { project: this.name, ...input });
  }

  #request(route: string, body?: object): Promise<string> {
    return request(this.#endpoint, `/v1/projects/${encodeURIComponent(this.name)}/${route}`, { body });
  }
}
