import * as z from "zod";
import { EXACT_PATCHES, JSON_REPLY } from "../../core/wire/v1.ts";
import { hasCode, Refusal } from "../terminal/errors.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Failure, failureSchema, parseReply, passing, patiently, requestOnce } from "./request.ts";

const PASSING_CODES = ["busy", "outcome_unknown", "database_unavailable"];
const USES: Record<string, string> = { history: "read history", branch: "see branches" };
const KEY_ADVICE = "Use one with the profile agent or full; to write, it must not be read-only.";

const toolResult = z.object({ isError: z.boolean().optional(), content: z.tuple([z.object({ text: z.string() })]) });
const rpcReply = z.object({ result: toolResult.optional(), error: z.object({ message: z.string() }).optional() });

export type ToolResult = { ok: true; json: string } | ({ ok: false } & Failure);

/** Calls `patchdiff_<tool>`. A call may be resent, so a write must carry a request key. */
export function callTool(endpoint: Endpoint, tool: string, input: object): Promise<ToolResult> {
  const _meta = { [JSON_REPLY]: true, [EXACT_PATCHES]: true };
  // The service is stateless and answers in JSON. An MCP client's start and handshake would double a small push's time.
  const params = { name: `patchdiff_${tool}`, arguments: input, _meta };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
  const attempt = async (): Promise<ToolResult> => {
    const { result, error } = parseReply(rpcReply, String(await requestOnce(endpoint, "/mcp", { body })));
    if (!result) throw new Error(`The service refused the call: ${error?.message}`);
    const [{ text }] = result.content;
    if (!result.isError) return { ok: true, json: text };
    const failure = parseReply(failureSchema, text);
    if (failure.code === "unknown_tool") throw new Error(`This key may not ${USES[tool] ?? "write"}. ${KEY_ADVICE}`);
    if (!PASSING_CODES.includes(failure.code)) return { ...failure, ok: false };
    throw passing(new Refusal(failure), Number(failure.retry_after_ms ?? 0));
  };
  // A caller may have earlier calls to report.
  return patiently(attempt).catch((error) => {
    if (!hasCode(error, ...PASSING_CODES)) throw error;
    return { ok: false, status: "failed", code: error.code, failure_detail: error.message };
  });
}
