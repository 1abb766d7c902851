import * as z from "zod";
import { isStorableText } from "../core/text/encoding.ts";
import { branchNameProblem, MAIN } from "../core/tree/branch-names.ts";

export const storableText = z.string().refine(isStorableText, "holds NUL or a lone surrogate. Remove it");

/** What people call a tenant or a key. */
export const displayName = storableText
  .min(1)
  .max(200)
  .refine((name) => !/\p{Cc}/u.test(name), "holds a control character. Remove it");

/** One segment of a URL, so that the /v1 routes can name it. */
export const projectName = displayName.refine(
  (name) => !name.includes("/") && name !== "." && name !== "..",
  'may not hold "/" or be "." or "..". Choose another name',
);

/** "main" stands for the project itself. */
export const branchName = storableText.superRefine((name, context) => {
  const problem = name === MAIN ? undefined : branchNameProblem(name);
  if (problem) context.addIssue(`${problem}. Use a name that git allows, such as fix/login`);
});
