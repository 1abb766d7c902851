import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { Caller } from "../service/caller.ts";
import { type Arguments, isObject } from "./definition/arguments.ts";
import { type CallObserver, createServer } from "./server.ts";

/**
 * Answers one stateless MCP request of any revision. The reply is complete when this returns: a stream
 * would have sent its 200 before a tool found that the key was revoked. That holds for
 * `subscriptions/listen` too, which the SDK ends at once as long as the server declares no `listChanged`.
 */
export async function answerMcp(
  original: Request,
  parsedBody: unknown,
  caller: Caller,
  observe: CallObserver,
): Promise<Response> {
  // The SDK answers 406 unless both types are named, and many clients name only JSON, or nothing.
  const headers = new Headers(original.headers);
  headers.set("accept", "application/json, text/event-stream");
  const request = new Request(original.url, { method: "POST", headers });
  const sent = takeArguments(parsedBody);

  if (await isLegacyRequest(request, parsedBody)) {
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await createServer(caller, sent, observe).connect(transport);
    return transport.handleRequest(request, { parsedBody });
  }
  const handler = createMcpHandler(() => createServer(caller, sent, observe), { legacy: "reject" });
  return handler.fetch(request, { parsedBody });
}

/** The SDK would hold a call's arguments, and copies of them, until the reply. Ones of the wrong type are its to refuse. */
function takeArguments(message: unknown): Arguments {
  const params = (message as { params?: Arguments } | null)?.params;
  const sent = params?.arguments;
  if (!params || !isObject(sent)) return {};
  params.arguments = {};
  return sent;
}
