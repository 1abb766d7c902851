import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import { type AuditStatus, browseAudits, type FileAudit } from "../../service/console/listings.ts";
import type { AppEnv } from "../../web/context.ts";
import { Whereabouts } from "../components/branches.tsx";
import { Layout } from "../components/layout.tsx";
import { NumberedPager } from "../components/pager.tsx";
import { AuditFailure } from "../components/problems.tsx";
import { Text } from "../components/text.tsx";
import { fileLink, link } from "../links.ts";
import { pageNumber, parseQuery } from "../query.ts";
import { figure, momentOf } from "../text/format.ts";

const BADGES: Record<AuditStatus, { label: string; style: string }> = {
  failed: { label: "Failed", style: "badge bad" },
  outdated: { label: "Changed", style: "badge warn" },
  unchecked: { label: "Unchecked", style: "badge" },
  passed: { label: "Passed", style: "badge good" },
};

export async function auditPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { files, counts } = await browseAudits(caller, parseQuery(c, z.object({ page: pageNumber })).page);
  return c.html(
    <Layout caller={caller} title="Audit" section="Audit">
      <div class="stack tight">
        <h1>Audit</h1>
        <p class="muted">
          A scheduled audit replays each file's history, and checks that it gives the stored text. Changed and unchecked
          files wait for the next one.
        </p>
        <p class="row">
          {counts.map(({ status, files }) => (
            <span class={BADGES[status].style}>
              {figure(files)} {BADGES[status].label.toLowerCase()}
            </span>
          ))}
        </p>
      </div>
      <div class="card">
        {files.items.length === 0 ? (
          <p class="empty">No file is here.</p>
        ) : (
          <table class="listing">
            <thead>
              <tr>
                <th>Status</th>
                <th>File</th>
                <th class="figure wide-only">Verified to</th>
                <th class="figure wide-only">Checked</th>
              </tr>
            </thead>
            <tbody>
              {files.items.map((audit) => (
                <AuditRow audit={audit} />
              ))}
            </tbody>
          </table>
        )}
      </div>
      <NumberedPager page={files} href={(page) => link("/audit", { page })} />
    </Layout>,
  );
}

function AuditRow({ audit }: { audit: FileAudit }): JSX.Element {
  const { status, verified_version, checked_at } = audit;
  return (
    <tr>
      <td class="status">
        <span class={BADGES[status].style}>{BADGES[status].label}</span>
      </td>
      <td>
        <a href={fileLink(audit.target_file_id)}>
          <Text value={audit.path} max={160} />
        </a>
        <span class="facts">
          <Whereabouts of={audit} />
          {audit.deleted && ", deleted"}
        </span>
        {status === "failed" && (
          <p class="facts">
            <AuditFailure audit={audit} />
          </p>
        )}
      </td>
      <td class="figure wide-only">{verified_version !== null && `Version ${verified_version}`}</td>
      <td class="figure wide-only">{checked_at && momentOf(checked_at)}</td>
    </tr>
  );
}
