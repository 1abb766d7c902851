import * as z from "zod";

const annotations = {
  change_id: z.string().min(1).max(128).optional().describe("A unique label. Default: chg_001, chg_002, ..."),
  rationale: z.string().max(2000).optional().describe("Why this change is made."),
  risk: z.enum(["low", "medium", "high"]).optional().describe("How risky you judge it."),
};

const replace = z.string().describe("The new text, stored as sent. Empty deletes.");

const matchFields = {
  match: z.string().min(1).describe("Exact text to replace, as earlier operations left it."),
  replace,
  occurrence_index: z.int().min(1).optional().describe("Which copy, from 1. Overlapping copies count."),
  anchor_before: z.string().optional().describe("Text that occurs anywhere before the copy you mean."),
  anchor_after: z.string().optional().describe("Text that occurs anywhere after the copy you mean."),
  ...annotations,
};

export const editSchema = z.strictObject(matchFields);
export type Edit = z.infer<typeof editSchema>;

const matchSchema = z.strictObject({ op: z.literal("match"), ...matchFields });
export type MatchOperation = z.infer<typeof matchSchema>;

// Negative and reversed spans pass: they are logged rejections, not malformed calls.
const spanSchema = z.strictObject({
  op: z.literal("span"),
  start: z.int().describe("Code-point offset from 0, after earlier operations."),
  end: z.int().describe("Exclusive end. Equal to start inserts."),
  expected_text: z.string().describe("The exact text now in [start, end)."),
  replace,
  expected_before: z.string().optional().describe("The exact text that ends at start."),
  expected_after: z.string().optional().describe("The exact text that begins at end."),
  ...annotations,
});
export type SpanOperation = z.infer<typeof spanSchema>;

export const operationSchema = z.discriminatedUnion("op", [matchSchema, spanSchema]);
export type Operation = z.infer<typeof operationSchema>;

export const groupSchema = z.strictObject({
  observation_id: z.string().min(1).max(128).describe("One scope of the bundle, used once."),
  operations: z.array(operationSchema).min(1).describe("Applied in order. Span offsets count from the scope's start."),
});
export type Group = z.infer<typeof groupSchema>;

export function changeIdOf(operation: { change_id?: string }, index: number): string {
  return operation.change_id ?? `chg_${String(index + 1).padStart(3, "0")}`;
}

export function hasAdjacencyGuard(operation: Operation): boolean {
  return operation.op === "span" && Boolean(operation.expected_before || operation.expected_after);
}
