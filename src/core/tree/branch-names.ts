import { LIMITS } from "../limits.ts";
import { codePointLength } from "../text/offsets.ts";

export const MAIN = "main";

/** What `git check-ref-format --branch` refuses, so that every branch can be a git ref. */
const REFUSED: [pattern: RegExp, problem: string][] = [
  [/[\0- \x7f~^:?*[\\]/, "holds a space, a control character or one of ~ ^ : ? * [ \\"],
  [/\.\.|@\{|\/\//, "holds .., @{ or //"],
  [/^[-/]|[/.]$/, "starts with - or /, or ends with / or ."],
  [/(^|\/)\.|\.lock(\/|$)/, "has a part that starts with . or ends with .lock"],
  [/^(HEAD|@|)$/, "is reserved by git"],
  [/^main(\/|$)/, "is main, or lies in it as in a folder"],
];

/** Why no branch can have this name, as the rest of a sentence about it. */
export function branchNameProblem(name: string): string | undefined {
  if (codePointLength(name) > LIMITS.branchNameChars) return `is over ${LIMITS.branchNameChars} characters`;
  return REFUSED.find(([pattern]) => pattern.test(name))?.[1];
}
