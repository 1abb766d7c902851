import type { ToolAnnotations } from "@modelcontextprotocol/server";
import type { z } from "zod";
import type { Caller } from "../../service/caller.ts";
import { isFailure, type Reply } from "../../service/replies.ts";
import { failureText } from "../text/failures.ts";
import type { Renderer } from "../text/lines.ts";
import { type Arguments, normalize, parseArguments } from "./arguments.ts";
import { inputSchemaOf, type JsonSchema } from "./json-schema.ts";

export const TOOL_PREFIX = "patchdiff_";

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
  /** `sent` are the arguments as they came, blanks and all. */
  run(caller: Caller, input: z.output<Input>, sent: Arguments): Reply | Promise<Reply>;
}

interface ToolListing {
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
  const { description, effect, input, example, asText } = definition;
  const name = TOOL_PREFIX + definition.name;
  const inputSchema = { ...inputSchemaOf(input), type: "object" as const, examples: [example] };
  const annotations =
    effect === "reads"
      ? { readOnlyHint: true, openWorldHint: false }
      : { readOnlyHint: false, destructiveHint: effect.endsWith("changes"), openWorldHint: false };
  const argumentsOf = (sent: Arguments): Arguments => normalize(sent, inputSchema, asText !== undefined) as Arguments;
  const textBy =
    (render: Renderer): Tool["text"] =>
    (reply, sent) => {
      const lines = isFailure(reply)
        ? failureText(reply)
        : render(reply as never, { tool: name, args: argumentsOf(sent) });
      return lines.join("\n");
    };
  return {
    effect,
    text: asText && textBy(asText),
    listing: { name, description, inputSchema, annotations },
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
