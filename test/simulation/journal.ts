import type { Json } from "../support/mcp-client.ts";

/** Puts a line that no other edit has either just above the line `above`, or in place of the line `replaces`. */
export type Edit = { line: string; above: string } | { line: string; replaces: string };

/** What an operation asks of one file. */
export type Effect = {
  /** The file's first line, which is unique and never edited. */
  file: string;
  create?: { path: string; text: string };
  edits?: Edit[];
  move?: { from: string; to: string };
  deletes?: boolean;
  /** The only version on which it may land. A delete may land on any with the same text. */
  guard?: number;
};

/** One write as its client knew it. The checker derives the right outcome from these alone. */
export type Operation = {
  /** Unique, and sent as the intent. */
  name: string;
  kind: string;
  effects: Effect[];
  /** The names of the operations that it undoes. */
  reverts?: string[];
  /** It took a request key that another request had bound. */
  reusesKey?: boolean;
  /** The last reply to each copy that was sent, after any retries. */
  replies: Json[];
};

export function acknowledgement({ replies }: Pick<Operation, "replies">): Json {
  return replies.find(({ status }) => ["accepted", "ok", "saved"].includes(status));
}
