import type { JSX } from "hono/jsx/jsx-runtime";
import type { Unreadable } from "../../service/console/file-version.ts";
import type { FileAudit } from "../../service/console/listings.ts";
import { changesetLink, link } from "../links.ts";
import { inWords } from "../text/format.ts";
import { Text } from "./text.tsx";

export const UNREADABLE: Record<Unreadable["code"], string> = {
  stored_text_damaged: "is damaged: its stored text or history no longer matches its hash. Tell the operator.",
  outside_key_scope: "lay outside this key's scope then, so its earlier text is not shown. A wider key can see it.",
};

/** Stands in for a text or a diff. */
export function UnreadableNotice({ path, code }: { path: string; code: Unreadable["code"] }): JSX.Element {
  return (
    <p class={code === "stored_text_damaged" ? "notice bad" : "notice"}>
      <code>
        <Text value={path} />
      </code>{" "}
      {UNREADABLE[code]}
    </p>
  );
}

export function FailedAuditNotice({ audit }: { audit: FileAudit }): JSX.Element {
  return (
    <p class="notice bad">
      This file <a href={link("/audit")}>failed its audit</a>, so its stored history may have been altered.{" "}
      <AuditFailure audit={audit} />
    </p>
  );
}

export function AuditFailure({ audit }: { audit: FileAudit }): JSX.Element {
  return (
    <>
      <strong>{inWords(audit.failure_reason ?? "failed")}.</strong>{" "}
      <Text value={audit.failure_detail ?? ""} max={300} />{" "}
      {audit.changeset_id !== null && <a href={changesetLink(audit.changeset_id)}>See the changeset</a>}
    </>
  );
}
