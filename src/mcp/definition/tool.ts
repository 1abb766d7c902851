import type { ToolAnnotations } from "@modelcontextprotocol/server";
import type * as z from "zod";
import type { Caller, ResponseMode } from "../../service/caller.ts";
import { type Failure, isFailure } from "../../service/replies.ts";
import { failureText } from "../text/failures.ts";
import type { Call } from "../text/lines.ts";
import { type Arguments, normalize, parseArguments } from "./arguments.ts";
import { inputSchemaOf, type JsonSchema } from "./json-schema.ts";

export const TOOL_PREFIX = "patchdiff_";

/**
 * What a tool does to files. A read-only key keeps the tools that read; one that also changes must refuse it that.
 * One that runs them may show any of them, so a key with a path prefix lacks it.
 */
type Effect = "reads" | "reads and changes" | "adds" | "changes" | "runs" | "runs and changes";

/** All that the server needs to know of a result. */
export interface Answer {
  status: string;
}

interface Definition<Input extends z.ZodType, Result extends Answer> {
  /** Without the prefix. */
  name: string;
  description: string;
  effect: Effect;
  input: Input;
  example: z.input<Input>;
  /** The code for arguments that fail the schema, where it is not `invalid_argument`. */
  invalidCode?(sent: Arguments): string | undefined;
  /** Makes it a project tool, which has text replies. To those, 0 in an optional argument is blank too. */
  asText?: (result: Exclude<Result, Failure>, call: Call<z.input<Input>>) => string[];
  /** Where the JSON depends on the key's mode. */
  asJson?: (result: Answer, mode: ResponseMode) => object;
  /** `sent` are the arguments as they came, blanks and all. */
  run(caller: Caller, input: z.output<Input>, sent: Arguments): Result | Failure | Promise<Result | Failure>;
}

interface ToolListing {
  name: string;
  description: string;
  inputSchema: JsonSchema & { type: "object" };
  annotations: ToolAnnotations;
}

export interface Tool {
  effect: Effect;
  isProjectTool: boolean;
  listing: ToolListing;
  call(caller: Caller, sent: Arguments): Answer | Promise<Answer>;
  /** A result of `call`, as it is sent. */
  render(result: Answer, form: { mode: ResponseMode; wantsJson: boolean }, sent: Arguments): string;
}

/** A target tool's rejection has a `failure_reason`, which is its code unless it names another. */
function withReason({ status, ...fields }: Failure): object {
  return { status, ...(status === "rejected" && { failure_reason: fields.code }), ...fields };
}

/** The one definition of a tool: its validation, its types, its entry in `tools/list` and its reference. */
export function defineTool<Input extends z.ZodType, Result extends Answer>(
  definition: Definition<Input, Result>,
): Tool {
  const { description, effect, input, example, asText, asJson } = definition;
  const name = TOOL_PREFIX + definition.name;
  const inputSchema = { ...inputSchemaOf(input), type: "object" as const, examples: [example] };
  const annotations =
    effect === "reads"
      ? { readOnlyHint: true, openWorldHint: false }
      : { readOnlyHint: false, destructiveHint: effect.endsWith("changes"), openWorldHint: false };
  const argumentsOf = (sent: Arguments): Arguments => normalize(sent, inputSchema, asText !== undefined) as Arguments;
  return {
    effect,
    isProjectTool: asText !== undefined,
    listing: { name, description, inputSchema, annotations },
    call: (caller, sent) => {
      const parsed = parseArguments(input, inputSchema, argumentsOf(sent));
      if (parsed.ok) return definition.run(caller, parsed.value, sent);
      const { failure } = parsed;
      return failure.code === "unknown_argument"
        ? failure
        : { ...failure, code: definition.invalidCode?.(sent) ?? failure.code };
    },
    render: (result, { mode, wantsJson }, sent) => {
      if (!asText) return JSON.stringify(isFailure(result) ? withReason(result) : (asJson?.(result, mode) ?? result));
      if (mode !== "text" || wantsJson) return JSON.stringify(result);
      if (isFailure(result)) return failureText(result).join("\n");
      const call = { tool: name, args: argumentsOf(sent) as z.input<Input> };
      return asText(result as Exclude<Result, Failure>, call).join("\n");
    },
  };
}
