import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { z } from "zod";
import { formatRev } from "../../core/change/rev.ts";
import { countLines, offsetOfLine } from "../../core/text/lines.ts";
import { type FileVersion, openVersion } from "../../service/console/file-version.ts";
import type { AppEnv } from "../../web/context.ts";
import { notFound } from "../../web/errors.ts";
import { Breadcrumbs, nameOf } from "../components/breadcrumbs.tsx";
import { Layout } from "../components/layout.tsx";
import { Outline } from "../components/outline.tsx";
import { Pager } from "../components/pager.tsx";
import { RowText } from "../components/row-text.tsx";
import { Text } from "../components/text.tsx";
import { changesetLink, fileLink, link } from "../links.ts";
import { parseQuery, queryCount } from "../query.ts";
import { counted } from "../text/format.ts";
import { pageOfText, type Row } from "../text/rows.ts";

const fileQuery = z.object({
  version: queryCount.optional(),
  line: queryCount.min(1).default(1),
  part: queryCount.default(0),
});

export async function filePage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { version, ...from } = parseQuery(c, fileQuery);
  const file = await openVersion(caller, c.req.param("id") ?? "", version);
  if (!file) throw notFound("This key can see no such file, or the file has no such version.");
  const { id, placement } = file.target;
  const { rows, next } = pageOfText(file.text, offsetOfLine(file.text, from.line), from);
  // Further pages name the version, so that an edit meanwhile cannot shift their lines.
  const pageLink = (position: object): string => fileLink(id, { version: file.version, ...position });
  const shown = new Set(rows.map((row) => row.newLine));
  const lineLink = (line: number): string => `${shown.has(line) ? "" : pageLink({ line })}#L${line}`;

  return c.html(
    <Layout caller={caller} title={placement.path} section="Projects">
      <Heading file={file} />
      <div class={file.symbols.length > 0 ? "with-outline" : "stack"}>
        {file.symbols.length > 0 && <Outline symbols={file.symbols} firstLine={from.line} href={lineLink} />}
        <section class="card">
          <Facts file={file} />
          <Source rows={rows} />
        </section>
      </div>
      <Pager
        back={(from.line > 1 || from.part > 0) && ["Start of the file", pageLink({})]}
        next={next && ["More of the file", pageLink(next)]}
      />
    </Layout>,
  );
}

function Heading({ file: { target, version } }: { file: FileVersion }): JSX.Element {
  const { id, project, placement } = target;
  return (
    <div class="row spread">
      <div>
        <Breadcrumbs project={project} path={placement.path} />
        <h1>
          <Text value={nameOf(project, placement.path)} />
        </h1>
      </div>
      <form class="row versions" action={fileLink(id)}>
        <label>
          Version
          <input type="number" name="version" min={0} max={target.head.version} value={version} />
        </label>
        <button type="submit">Show</button>
        <a class="button" href={link("/activity", { file: id })}>
          History
        </a>
      </form>
    </div>
  );
}

function Facts({ file: { target, version, hash, text, changesetId } }: { file: FileVersion }): JSX.Element {
  return (
    <header class="row spread facts">
      <p class="row">
        {target.placement.deleted && <span class="badge bad">Deleted</span>}
        <span class={version < target.head.version ? "badge warn" : "badge"}>
          Version {version}
          {version < target.head.version ? ` of ${target.head.version}` : ", the latest"}
        </span>
        <span>{counted(countLines(text), "line")}</span>
        <code>{formatRev(version, hash)}</code>
      </p>
      <p class="row">
        {changesetId && <a href={changesetLink(changesetId)}>Its changeset</a>}
        {version > 0 && <a href={fileLink(target.id, { version: version - 1 })}>Older</a>}
        {version < target.head.version && (
          <>
            <a href={fileLink(target.id, { version: version + 1 })}>Newer</a>
            <a href={fileLink(target.id)}>Latest</a>
          </>
        )}
      </p>
    </header>
  );
}

function Source({ rows }: { rows: Row[] }): JSX.Element {
  if (rows.length === 0) return <p class="empty">There is no text here.</p>;
  return (
    <div class="source">
      <table class="code">
        {rows.map((row) => (
          <tr id={row.newLine === undefined ? undefined : `L${row.newLine}`}>
            <td class="n">{row.newLine ?? "↪"}</td>
            <RowText row={row} />
          </tr>
        ))}
      </table>
    </div>
  );
}
