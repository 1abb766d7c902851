// The commands of a review's conversation.

import { randomUUID } from "node:crypto";
import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { reviewedPosition } from "../history/reviewed.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { checkoutProject } from "../sync/checkout.ts";
import { counted, EXIT, printResult } from "../terminal/output.ts";
import { projectCommand } from "./options.ts";
import { wholeNumber } from "./values.ts";

const said = z.looseObject({ key_name: z.string(), message: z.string() });

export const reviewFields = {
  review: z.looseObject({ code: z.string(), message: z.string().nullable(), output: z.string().optional() }).nullish(),
  comments: said
    .extend({ comment_id: z.string(), path: z.string().nullable(), line: z.int().nullable(), replies: said.array() })
    .array()
    .default([]),
  comments_omitted: z.int().optional(),
};
const waited = z.looseObject({
  ...reviewFields,
  state: z.string(),
  place: z.int().nullish(),
  url: z.string().optional(),
  timed_out: z.boolean().optional(),
});

export function describeReview({
  review,
  comments,
  comments_omitted,
}: z.infer<z.ZodObject<typeof reviewFields>>): string[] {
  const indented = (text: string): string[] => text.split("\n").map((line) => `    ${line}`);
  return [
    ...(review ? `Last review (${review.code}): ${review.message ?? ""}`.split("\n") : []),
    ...(review?.output === undefined ? [] : indented(review.output.trimEnd())),
    ...comments.flatMap((thread) => [
      `comment   ${thread.path ?? "the branch"}${thread.line ? `:${thread.line}` : ""} (${thread.comment_id})`,
      ...[thread, ...thread.replies].flatMap(({ key_name, message }) =>
        indented(`${key_name}: ${message}`.replaceAll("\n", "\n  ")),
      ),
    ]),
    ...(comments_omitted ? [`and ${counted(comments_omitted, "more open comment")}`] : []),
  ];
}

const open = projectCommand("open")
  .description("open a branch as a copy of another, open or closed")
  .argument("<branch>")
  .requiredOption("--from <branch>", "the branch to copy")
  .action(async (name: string, options: ProjectOptions & { from: string }) => {
    const project = (await checkoutProject(options, ".")).on(name);
    const input = { action: "open", from: options.from, client_request_id: randomUUID() };
    const reply = await project.ask(z.looseObject({ files_changed: z.int() }), "branch", input);
    const line = `Opened ${name} from ${options.from}, with ${counted(reply.files_changed, "changed file")}.`;
    printResult(options.json, { ...reply, project: project.name }, [line]);
  });

const wait = projectCommand("wait")
  .description(
    "wait until a branch is neither proposed nor queued, or gets a comment; exits with 0 only if it is merged",
  )
  .argument("<branch>")
  .option("--timeout <seconds>", "give up after this long (default: never)", wholeNumber)
  .action(async (name: string, options: ProjectOptions & { timeout?: number }) => {
    const project = (await checkoutProject(options, ".")).on(name);
    const deadline = Date.now() + 1000 * (options.timeout ?? Infinity);
    let reply: z.infer<typeof waited>;
    do {
      const wait_s = Math.max(1, Math.min(LIMITS.waitSeconds, Math.ceil((deadline - Date.now()) / 1000)));
      reply = await project.ask(waited, "branch", { action: "wait", wait_s });
    } while (reply.timed_out && Date.now() < deadline);
    const state = `${name} is ${reply.state}${reply.place ? `, at place ${reply.place}` : ""}.`;
    printResult(options.json, { ...reply, project: project.name }, [
      state,
      ...(reply.url ? [reply.url] : []),
      ...describeReview(reply),
    ]);
    if (reply.state !== "merged") process.exitCode = EXIT.needsAttention;
  });

interface CommentOptions extends ProjectOptions {
  message?: string;
  path?: string;
  line?: number;
  replyTo?: string;
  resolve?: boolean;
}

const comment = projectCommand("comment")
  .description("comment on a branch, one of its files or a line; reply to a comment, or resolve it")
  .argument("<branch>")
  .option("-m, --message <text>", "what to say")
  .option("--path <path>", "the file")
  .option("--line <line>", "its line, in the new text that `diff` last showed you", wholeNumber)
  .option("--reply-to <comment>", "the id that `diff` gave")
  .option("--resolve", "close that comment's thread")
  .action(async (name: string, options: CommentOptions) => {
    const project = (await checkoutProject(options, ".")).on(name);
    const { message, path, line, replyTo: comment_id, resolve } = options;
    const place = { path, line, comment_id, expected_position: reviewedPosition(project) };
    const input = { action: "comment", message, resolve, ...place, client_request_id: randomUUID() };
    const reply = await project.ask(z.looseObject({ comment_id: z.string() }), "branch", input);
    const done = resolve ? `Resolved ${comment_id}.` : `Commented on ${name} as ${reply.comment_id}.`;
    printResult(options.json, { ...reply, project: project.name }, [done]);
  });

export const reviewCommands = [open, wait, comment];
