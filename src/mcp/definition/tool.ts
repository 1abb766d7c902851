import type { ToolAnnotations } from "@modelcontextprotocol/server";
import type { z } from "zod";
import type { Caller } from "../../service/caller.ts";
import { isFailure, type Reply } from "../../service/replies.ts";
import { failureText } from "../text/failures.ts";
import type { Renderer } from "../text/lines.ts";
import { type Arguments, normalize, parseArguments } from "./arguments.ts";
import { inputSchemaOf, type JsonSchema } from "./json-schema.ts";

const TOOL_PREFIX = "patchdiff_";

/**
 * What a tool does to files. A read-only key keeps the tools that read; one that also changes must refuse it that.
 * One that runs them may show any of them, so a key with a path prefix lacks it.
 */
type Effect = "reads" | "reads and changes" | "adds" | "changes" | "runs";

interface Definition<Input extends z.ZodType> {
  /** Without the prefix. */
  name: string;
  description: string;
  effect: Effect;
  input: Input;
  example: z.input<Input>;
  /** The code for arguments that fail the schema, where it is not `invalid_argument`. */
  invalidCode?(sent: Arguments): string | undefined;
  /** Makes it a project tool, which has text replies. To those, 0 in an optional argument is blank too. */
  asText?: Renderer;
  run(caller: Caller, input: z.output<Input>, sent: Arguments): Reply | Promise<Reply>;
}

export interface ToolListing {
  name: string;
  description: string;
  inputSchema: JsonSchema & { type: "object" };
  annotations: ToolAnnotations;
}

export interface Tool {
  effect: Effect;
  listing: ToolListing;
  call(caller: Caller, sent: Arguments): Reply | Promise<Reply>;
  /** The same result, as a model reads it best. */
  text?(reply: Reply, sent: Arguments): string;
}

/** The one definition of a tool: its validation, its types, its entry in `tools/list` and its reference. */
export function defineTool<Input extends z.ZodType>(definition: Definition<Input>): Tool {
  const { name, description, effect, input, example, asText } = definition;
  const inputSchema = { ...inputSchemaOf(input), type: "object" as const, examples: [example] };
  const annotations =
    effect === "reads"
      ? { readOnlyHint: true, openWorldHint: false }
      : { readOnlyHint: false, destructiveHint: effect.endsWith("changes"), openWorldHint: false };
  const argumentsOf = (sent: Arguments): Arguments => normalize(sent, inputSchema, asText !== undefined) as Arguments;
  const text = (reply: Reply, sent: Arguments): string => {
    const call = { tool: TOOL_PREFIX + name, args: argumentsOf(sent) };
    return (isFailure(reply) ? failureText(reply) : (asText?.(reply as never, call) ?? [])).join("\n");
  };
  return {
    ...(asText && { text }),
    effect,
    listing: { name: TOOL_PREFIX + name, description, inputSchema, annotations },
    call: (caller, sent) => {
      const parsed = parseArguments(input, inputSchema, argumentsOf(sent));
      if (parsed.ok) return definition.run(caller, parsed.value, sent);
      const { failure } = parsed;
      return failure.code === "unknown_argument"
        ? failure
        : { ...failure, code: definition.invalidCode?.(sent) ?? failure.code };
    },
  };
}
