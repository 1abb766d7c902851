import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { exactText } from "../../core/text/endings.ts";
import { countLines } from "../../core/text/lines.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import { fileName } from "../../core/tree/paths.ts";
import { kindFields } from "../../core/tree/pointer.ts";
import type { Caller } from "../../service/caller.ts";
import { idOfBranch } from "../../service/console/branches.ts";
import { colourer } from "../../service/console/colours.ts";
import { type FileMoment, type FileVersion, openVersion, symbolsOf } from "../../service/console/file-version.ts";
import { type OpenView, openBranchView, openProjectView, type View } from "../../service/console/view.ts";
import { failure } from "../../service/replies.ts";
import { streamEntry } from "../../service/transfer/contents.ts";
import type { AppEnv } from "../../web/context.ts";
import { HttpFailure, notFound } from "../../web/errors.ts";
import { AttemptLink } from "../components/attempts.tsx";
import { endingsInWords } from "../components/diff.tsx";
import { Entry, imageTypeOf } from "../components/entry.tsx";
import { Layout } from "../components/layout.tsx";
import { Outline } from "../components/outline.tsx";
import { Pager } from "../components/pager.tsx";
import { FailedAuditNotice, UNREADABLE, UnreadableNotice } from "../components/problems.tsx";
import { Source } from "../components/source.tsx";
import { Text } from "../components/text.tsx";
import { PathHeading, ViewNotice } from "../components/view.tsx";
import { changesetLink, downloadLink, fileLink, folderLink, link } from "../links.ts";
import { requireView } from "../lookup.ts";
import { parseQuery, queryCount, textPosition } from "../query.ts";
import { colourRows } from "../text/colour-rows.ts";
import { pageOfText } from "../text/file-rows.ts";
import { counted, momentOf, sizeOf } from "../text/format.ts";

const UNREADABLE_STATUS = { stored_text_damaged: 500, outside_key_scope: 403 } as const;

const momentQuery = z.object({ version: queryCount.optional(), at: queryCount.optional() });
const placeQuery = textPosition.extend({
  symbol: queryCount.optional(),
  /** From which a file of main was reached. */
  branch: z.guid().optional(),
});

async function requireVersion(c: Context<AppEnv>, moment: FileMoment): Promise<FileVersion> {
  const file = await openVersion(c.var.caller, c.req.param("id") ?? "", moment);
  if (file) return file;
  const otherwise = moment.at === undefined ? "the file has no such version" : "it did not exist at that position";
  throw notFound(`This key can see no such file, or ${otherwise}.`);
}

export async function filePage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { version, at } = parseQuery(c, momentQuery);
  const { symbol, branch, ...from } = parseQuery(c, placeQuery);
  const file = await requireVersion(c, { version, at });
  const { id, placement, content } = file;
  const view = await viewAround(caller, file, at, branch);
  const kind = content.ok ? kindFields(placement) : undefined;
  const text = content.ok && !kind ? content.target.text : "";
  const symbols = kind ? [] : await symbolsOf(caller, file);
  const { rows, previous, next } = pageOfText(text, from);
  await colourRows(colourer(caller), { path: placement.path, text }, rows, (row) => row.newLine);
  // Further pages name the moment, so that an edit meanwhile cannot shift their lines.
  const moment = at === undefined ? { version: file.version } : { at };
  const pageLink = (place: object): string => fileLink(id, { ...moment, branch, ...place });
  const onMain = file.branch ? file.origin_id : id;
  const shown = new Set(rows.map((row) => row.newLine));
  const lineLink = (line: number): string => `${shown.has(line) ? "" : pageLink({ line })}#L${line}`;

  return c.html(
    <Layout caller={caller} title={placement.path} section="Projects">
      <Heading file={file} view={view} />
      <ViewNotice view={view} href={(main) => (onMain ? fileLink(onMain) : folderLink(main))} />
      <Fate file={file} />
      {file.failedAudit && <FailedAuditNotice audit={file.failedAudit} />}
      <div class={symbols.length > 0 ? "with-outline" : "stack"}>
        {symbols.length > 0 && (
          <Outline
            symbols={symbols}
            from={symbol}
            firstLine={from.line}
            href={lineLink}
            listedFrom={(index) => pageLink({ ...from, symbol: index })}
          />
        )}
        <section class="card">
          <Facts file={file} download={downloadLink(id, moment)} />
          {previous && (
            <a class="above" href={pageLink(previous)}>
              Show the lines above
            </a>
          )}
          {kind && (
            <div class="entries">
              <Entry path={placement.path} of={kind} download={downloadLink(id, moment)} />
            </div>
          )}
          {content.ok ? (
            !kind && <Source rows={rows} />
          ) : (
            <UnreadableNotice path={placement.path} code={content.code} />
          )}
        </section>
      </div>
      <Pager
        back={previous && ["Earlier lines", pageLink(previous)]}
        next={next && ["More of the file", pageLink(next)]}
      />
    </Layout>,
    content.ok ? 200 : UNREADABLE_STATUS[content.code],
  );
}

async function viewAround(
  caller: Caller,
  { project, branch: owner }: FileVersion,
  at: number | undefined,
  reachedFrom: string | undefined,
): Promise<OpenView> {
  const branchId = owner ? idOfBranch(owner) : reachedFrom;
  if (branchId) return requireView(openBranchView(caller, branchId));
  return at === undefined ? { project } : requireView(openProjectView(caller, { project, at }));
}

/** With the name and the line endings that the file had then. */
export async function downloadFile(c: Context<AppEnv>): Promise<Response> {
  const { content, placement, project } = await requireVersion(c, parseQuery(c, momentQuery));
  if (!content.ok) {
    const detail = `${placement.path} ${UNREADABLE[content.code]}`;
    throw new HttpFailure(failure("failed", content.code, detail), UNREADABLE_STATUS[content.code]);
  }
  const name = fileName(placement.path);
  // RFC 8187 allows fewer characters than a URL does.
  const encodedName = encodeURIComponent(name).replace(/['()*]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
  const kind = kindFields(placement);
  return c.body(streamEntry(c.var.caller, project ?? "", { placement, text: content.target.text }), 200, {
    "Content-Type": imageTypeOf(name, kind) ?? "application/octet-stream",
    "Content-Disposition": `attachment; filename*=UTF-8''${encodedName}`,
  });
}

function Heading({ file, view }: { file: FileVersion; view: View }): JSX.Element {
  return (
    <div class="row spread">
      <PathHeading view={view} path={file.placement.path} />
      <form class="row versions" action={fileLink(file.id)}>
        <label>
          Version
          <input type="number" name="version" min={0} max={file.latest_version} value={file.version} />
        </label>
        <button type="submit">Show</button>
        <a class="button" href={link("/activity", { file: file.id })}>
          History
        </a>
      </form>
    </div>
  );
}

/** What has become of the file. */
function Fate({ file: { id, placement, today, deletion } }: { file: FileVersion }): JSX.Element | null {
  const moved = placement.path !== today.path;
  if (!moved && !today.deleted) return null;
  return (
    <p class="notice warn">
      {moved && (
        <>
          This file later moved to{" "}
          <a href={fileLink(id)}>
            <Text value={today.path} />
          </a>
          .{" "}
        </>
      )}
      {deletion ? (
        <>
          Deleted by <Text value={deletion.key_name} max={60} />, {momentOf(deletion.created_at)}:{" "}
          <AttemptLink attempt={deletion} max={160} />
        </>
      ) : (
        today.deleted && "Deleted."
      )}
    </p>
  );
}

function Facts({ file, download }: { file: FileVersion; download: string }): JSX.Element {
  const { id, version, latest_version, made_by, placement, content } = file;
  const isOld = version < latest_version;
  return (
    <header class="row spread facts">
      <p class="row">
        <span class={isOld ? "badge warn" : "badge"}>
          Version {version}
          {isOld ? ` of ${latest_version}` : ", the latest"}
        </span>
        {content.ok && !placement.pointer && (
          <>
            <span>{counted(countLines(content.target.text), "line")}</span>
            <span>{sizeOf(utf8Length(exactText(content.target.text, placement)))}</span>
            {placement.line_endings !== "none" && <span title="Line endings">{endingsInWords(placement)}</span>}
          </>
        )}
        {content.ok && <code>{formatRev(version, content.target.hash)}</code>}
      </p>
      <p class="row">
        {made_by && <a href={changesetLink(made_by)}>Its changeset</a>}
        {version > 0 && <a href={fileLink(id, { version: version - 1 })}>Older</a>}
        {isOld && (
          <>
            <a href={fileLink(id, { version: version + 1 })}>Newer</a>
            <a href={fileLink(id)}>Latest</a>
          </>
        )}
        {content.ok && <a href={download}>Download</a>}
      </p>
    </header>
  );
}
