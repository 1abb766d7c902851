import type * as z from "zod";
import { jsonShapeProblem } from "../../core/json/read.ts";
import { headOf } from "../../core/text/offsets.ts";
import { type Failure, invalidArgument } from "../../service/replies.ts";
import type { JsonSchema } from "./json-schema.ts";

export type Arguments = Record<string, unknown>;

/** Blank, these can still be an entry's only action. Their tools decide. */
const BLANK_MAY_ACT = new Set(["content", "replace", "replacement"]);
const ISSUES_SHOWN = 5;

/** `normal` has been through `normalize`. */
export function parseArguments<Input extends z.ZodType>(
  input: Input,
  schema: JsonSchema,
  normal: Arguments,
): { ok: true; value: z.output<Input> } | { ok: false; failure: Failure } {
  const result = input.safeParse(normal, {
    error: (issue) => (issue.code === "invalid_type" && issue.input === undefined ? "required" : undefined),
  });
  return result.success
    ? { ok: true, value: result.data }
    : { ok: false, failure: refusal(result.error.issues, schema, normal) };
}

/** Undoes what hosts and models do to arguments: values sent as JSON strings, and optional ones filled with blanks. */
export function normalize(sent: unknown, schema: JsonSchema, zeroIsBlank: boolean): unknown {
  const value = typeof sent === "string" && schema.type !== "string" ? decoded(sent) : sent;
  const { items } = schema;
  if (Array.isArray(value)) return items ? value.map((item) => normalize(item, items, zeroIsBlank)) : value;
  if (!isObject(value)) return value;

  const properties = propertiesOf(schema);
  const { required = [] } = variantOf(schema, value);
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, member]) => {
      const declared = properties.get(name);
      if (!declared) return [[name, member]];
      const normal = normalize(member, declared, zeroIsBlank);
      const keepsBlank = required.includes(name) || (BLANK_MAY_ACT.has(name) && typeof normal === declared.type);
      const blank = isBlank(normal) || (zeroIsBlank && normal === 0);
      return normal === null || (blank && !keepsBlank) ? [] : [[name, normal]];
    }),
  );
}

export function isObject(value: unknown): value is Arguments {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function decoded(text: string): unknown {
  if (jsonShapeProblem(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function isBlank(value: unknown): boolean {
  return value === "" || value === false || (Array.isArray(value) && value.length === 0);
}

/** A union's members are those of all its variants, so that one variant's blanks do not trouble another. */
function propertiesOf(schema: JsonSchema): Map<string, JsonSchema> {
  return new Map((schema.anyOf ?? [schema]).flatMap((variant) => Object.entries(variant.properties ?? {})));
}

function variantOf(schema: JsonSchema, value: Arguments): JsonSchema {
  const describes = (variant: JsonSchema): boolean =>
    [...propertiesOf(variant)].every(([name, member]) => member.const === undefined || member.const === value[name]);
  return schema.anyOf?.find(describes) ?? schema;
}

function refusal(issues: z.core.$ZodIssue[], schema: JsonSchema, sent: unknown): Failure {
  const unknown = issues.find((issue) => issue.code === "unrecognized_keys");
  if (!unknown) {
    const problems = issues
      .slice(0, ISSUES_SHOWN)
      .map(({ path, message }) => `${label(path) || "arguments"}: ${message}`);
    return invalidArgument(
      `${problems.join("; ").replace(/\.$/, "")}. Nothing was done; correct the call and send it again.`,
    );
  }
  const names = unknown.keys.slice(0, ISSUES_SHOWN).map((key) => label([...unknown.path, headOf(key, 100)]));
  const owner = unknown.path.reduce<JsonSchema>(
    (outer, step) => (typeof step === "number" ? outer.items : propertiesOf(outer).get(String(step))) ?? {},
    schema,
  );
  const value = unknown.path.reduce((outer, step) => (outer as Record<PropertyKey, unknown>)[step], sent);
  const known = [...propertiesOf(variantOf(owner, value as Arguments)).keys()];
  return invalidArgument(
    `Unknown argument ${names.join(", ")}. Nothing was done. Use only: ${known.join(", ")}.`,
    "unknown_argument",
  );
}

function label(path: PropertyKey[]): string {
  return path
    .map((step, at) => (typeof step === "number" ? `[${step}]` : `${at > 0 ? "." : ""}${String(step)}`))
    .join("");
}
