import * as z from "zod";

/** What a project asks of the work that reaches its main. */
export const rulesSchema = z.object({
  required_checks: z.string().array(),
  auto_merge: z.boolean(),
  protected_paths: z.string().array(),
  follows_origin: z.boolean(),
});
export type Rules = z.infer<typeof rulesSchema>;
