import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as z from "zod";
import { jsonShapeProblem } from "../core/json/read.ts";
import { LIMITS } from "../core/limits.ts";
import { headOf } from "../core/text/offsets.ts";
import { makeRoomFor } from "../service/caches.ts";
import { projectName } from "../service/names.ts";
import { invalidArgument } from "../service/replies.ts";
import { HttpFailure } from "./errors.ts";

export const limitBody = limitedTo(LIMITS.requestBodyBytes, "Send it in several calls.");
/** For the routes that take no document. It is also the most that a stranger can make the Worker hold. */
export const limitSmallBody = limitedTo(64 * 1024, "Documents go to /mcp.");

function limitedTo(maxSize: number, advice: string): MiddlewareHandler {
  return bodyLimit({
    maxSize,
    onError: () => {
      const detail = `A request body for this route may have ${maxSize} bytes. ${advice}`;
      throw new HttpFailure(invalidArgument(detail, "body_too_large"), 413);
    },
  });
}

// Fatal, so that bytes which are not UTF-8 are refused and never stored as U+FFFD.
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** An empty body reads as `{}`. The request is read directly, because Hono would keep a copy of the text. */
export async function readJson(
  request: Request,
): Promise<{ ok: true; value: unknown } | { ok: false; problem: string }> {
  try {
    // In a callback, so that the bytes can be freed before the text is parsed.
    const text = await request.arrayBuffer().then((bytes) => {
      makeRoomFor(bytes.byteLength);
      return utf8.decode(bytes);
    });
    const problem = jsonShapeProblem(text);
    return problem ? { ok: false, problem } : { ok: true, value: JSON.parse(text || "{}") };
  } catch {
    return { ok: false, problem: "The body is not valid JSON in UTF-8." };
  }
}

/** The request's JSON body, if it fits the schema. Null members of the body are absent, but for the `nullable` ones. */
export async function parseBody<Schema extends z.ZodType>(
  c: Context,
  schema: Schema,
  nullable: string[] = [],
): Promise<z.output<Schema>> {
  const body = await readJson(c.req.raw);
  if (!body.ok) throw new HttpFailure(invalidArgument(body.problem, "invalid_json"));
  const present = Object.entries(body.value ?? {}).filter(
    ([name, member]) => member !== null || nullable.includes(name),
  );
  return parseInput(schema, Object.fromEntries(present));
}

export async function readForm(c: Context): Promise<Record<string, string>> {
  return Object.fromEntries(new URLSearchParams(await c.req.text()));
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const unknown = result.error.issues.some((issue) => issue.code === "unrecognized_keys");
  const detail = headOf(z.prettifyError(result.error), 1000);
  throw new HttpFailure(invalidArgument(detail, unknown ? "unknown_argument" : "invalid_argument"));
}

/** The route's `:project`. */
export function projectIn(c: Context): string {
  return parseInput(projectName, c.req.param("project"));
}
