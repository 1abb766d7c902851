// Parsers for the values of options and arguments.
import { InvalidArgumentError } from "commander";
import parseDuration from "parse-duration";
import * as z from "zod";

/** Ids go into URLs, where ".." would name another route. */
export function identifier(text: string): string {
  if (!z.guid().safeParse(text).success) throw new InvalidArgumentError("Give an id, as a listing shows it.");
  return text;
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

/** An ISO 8601 time, local unless it has an offset, or a time before now as git spells it: "90 minutes ago", "2.weeks". */
export function pastTime(text: string): string {
  // The service would take a time without an offset for UTC, and so would Date a day alone.
  const exact = /^\d{4}-\d\d-\d\d/.test(text) && new Date(text.length === 10 ? `${text}T00:00` : text).toJSON();
  if (exact) return exact;
  const words = text.toLowerCase().replace(/(?<!\d)\.|\.(?!\d)|,/g, " ");
  if (words === "today") return new Date(new Date().setHours(0, 0, 0, 0)).toISOString();
  const span = words === "yesterday" ? "1 day" : words.replace(/ ago$/, "").replace(/\ban? /g, "1 ");
  // The library passes over what it does not know, and a revert must not cover another time than was meant.
  const parts = span.split(/(?<=[a-z]) *(?=\d)/);
  if (!parts.every((part) => /^[\d.]+ *[a-z]+$/.test(part) && parseDuration(part) !== null)) {
    throw new InvalidArgumentError('Give a time such as "2 hours ago", yesterday or 2026-01-31T09:00Z.');
  }
  return new Date(Math.max(0, Date.now() - Number(parseDuration(span)))).toISOString();
}
