import type { Context } from "hono";
import * as z from "zod";
import { isStorableText } from "../core/text/encoding.ts";
import { invalidArgument } from "../service/replies.ts";
import { HttpFailure } from "../web/errors.ts";

export const queryText = z.string().max(1024).refine(isStorableText, "holds a character that no name can have");
/** A path as people write it: `/src/api`, `./src/api/` and `src\api` all mean `src/api`. */
export const queryPath = queryText.transform((path) =>
  path
    .split(/[/\\]/)
    .filter((segment) => segment !== "" && segment !== ".")
    .join("/"),
);
/** Fits a Postgres integer. */
export const queryCount = z.coerce.number().int().min(0).max(2_147_483_647);
export const pageNumber = queryCount.min(1).default(1);
export const diffPosition = z.object({
  file: queryCount.default(0),
  row: queryCount.default(0),
  page: z.literal("before").optional(),
  find: queryText.optional(),
});
export const textPosition = z.object({ line: queryCount.min(1).default(1), part: queryCount.default(0) });

export function parseQuery<Schema extends z.ZodType>(c: Context, schema: Schema): z.output<Schema> {
  return parseFields(schema, c.req.query());
}

/** A form sends its blank fields too; they count as absent. */
export function parseFields<Schema extends z.ZodType>(
  schema: Schema,
  fields: Record<string, string | undefined>,
): z.output<Schema> {
  const filled = Object.entries(fields).filter(([, value]) => value !== "");
  const result = schema.safeParse(Object.fromEntries(filled), { error: plainComplaint });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new HttpFailure(invalidArgument(`The value of “${issue?.path.join(".")}” ${issue?.message}.`));
}

function plainComplaint(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "is missing" : "must be a whole number";
    case "invalid_value":
      return `must be ${issue.values.join(" or ")}`;
    case "too_small":
      return `must be at least ${issue.minimum}`;
    case "too_big":
      return issue.origin === "string" ? `may have at most ${issue.maximum} characters` : "is too large";
    default:
      return "is not one that the console gave";
  }
}
