// The refusals that guard against a likely mistake, and that a caller who means it can let through.
import * as z from "zod";

export const allowCodeSchema = z.enum(["content_cut", "path_ignored", "stale_name", "syntax_broken", "not_proposed"]);
export type AllowCode = z.infer<typeof allowCodeSchema>;

/** The sentence with which each such refusal ends. */
export function howToAllow(code: AllowCode): string {
  return `If this is meant, send allow:["${code}"].`;
}

/** What a check has against the change of one file. It refuses the changeset or, if it is allowed, warns. */
export interface Objection {
  code: AllowCode;
  detail: string;
  /** What to do instead. Only a refusal says it. */
  advice?: string;
  /** By the file's own entry, whatever `allow` says. */
  allowed?: boolean;
  edit_index?: number;
  line?: number;
  text?: string;
  name?: string;
  /** The other changeset that it concerns. */
  changeset_id?: string;
}
