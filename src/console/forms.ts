// What the forms that write have in common: whose they are, and how one that did nothing comes back.
import * as z from "zod";
import { allowCodeSchema } from "../core/edit/allow.ts";
import { LIMITS } from "../core/limits.ts";
import { canonicalText } from "../core/text/canonical.ts";
import { requestKey } from "../mcp/definition/fields.ts";
import type { Caller } from "../service/caller.ts";
import { attemptsNamed } from "../service/console/activity.ts";
import { storableText } from "../service/names.ts";
import { figure } from "./text/format.ts";

/** A form that did nothing. */
export interface Refusal {
  action?: string;
  /** What the person had written in it. */
  text?: string;
  /** Why, for the top of the page. */
  reason?: string;
  /** Why, if the text itself is the cause. */
  note?: string;
}

/** Browsers send a line break as CRLF. */
export const typedText = storableText.transform((text) => canonicalText(text).trim());

export function wordList<Word extends z.ZodType<unknown, string>>(word: Word): z.ZodType<z.output<Word>[]> {
  return z
    .string()
    .transform((words) => words.split(" "))
    .pipe(word.array())
    .default([]);
}

/** `allow` has the refusals that the page showed. */
export const writingForm = z.object({ client_request_id: requestKey, allow: wordList(allowCodeSchema) });

/** What keeps a form from being acted on at all. `text` is its field for a message, if it has one. */
export function formRefusal(
  { key }: Caller,
  { action, shown_to = key.key_id }: Record<string, string>,
  text: string | undefined,
): Refusal | undefined {
  if (shown_to !== key.key_id) {
    return { action, text, reason: `That form was shown to another key. You are now signed in as ${key.name}.` };
  }
  const length = text === undefined ? undefined : canonicalText(text).trim().length;
  if (length === 0) return { action, text, note: "Write a few words here." };
  if (length === undefined || length <= LIMITS.intentChars) return undefined;
  return { action, text, note: `Write at most ${figure(LIMITS.intentChars)} characters here.` };
}

/** A rejected attempt keeps the form's text as its intent, so an address can name that without holding it. */
export async function loggedRefusal(caller: Caller, id: string | undefined): Promise<Refusal | undefined> {
  const [attempt] = await attemptsNamed(caller, id === undefined ? [] : [id]);
  if (attempt?.status !== "rejected" || attempt.key_name !== caller.key.name) return undefined;
  return { action: attempt.tool, text: attempt.intent ?? undefined };
}

export function statusOf(refusal: Refusal | undefined): 200 | 400 | 409 {
  if (!refusal) return 200;
  return refusal.note ? 400 : 409;
}
