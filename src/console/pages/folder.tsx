import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { z } from "zod";
import { browseFolder, type FolderEntry } from "../../service/console/directory.ts";
import type { AppEnv } from "../../web/context.ts";
import { Breadcrumbs, nameOf } from "../components/breadcrumbs.tsx";
import { Layout } from "../components/layout.tsx";
import { NumberedPager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { fileLink, link } from "../links.ts";
import { pageNumber, parseQuery, queryText } from "../query.ts";
import { counted, figure } from "../text/format.ts";

const SHAPES = { folder: "M1.5 3h4.5l1.5 2h7v8.5h-13z", file: "M3.5 1.5h6l3 3v10h-9zM9.5 1.5v3h3" };

const folderQuery = z.object({
  project: queryText.nullable().default(null),
  folder: queryText.default(""),
  page: pageNumber,
});

export async function folderPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { project, folder, page } = parseQuery(c, folderQuery);
  const entries = await browseFolder(caller, project, folder, page);
  const title = nameOf(project, folder);
  const href = ({ name, target_file_id }: FolderEntry): string =>
    target_file_id
      ? fileLink(target_file_id)
      : link("/files", { project, folder: folder ? `${folder}/${name}` : name });
  return c.html(
    <Layout caller={caller} title={title} section="Projects">
      <div class="row spread">
        <div>
          <Breadcrumbs project={project} path={folder} />
          <h1>
            <Text value={title} />
          </h1>
        </div>
        {project !== null && (
          <a class="button" href={link("/activity", { project, path: folder })}>
            History
          </a>
        )}
      </div>
      <div class="card">
        {entries.items.length === 0 ? (
          <p class="empty">No file is here. Deleted files are in the history.</p>
        ) : (
          <table class="listing">
            <thead>
              <tr>
                <th>Name</th>
                <th class="figure">Version</th>
                <th class="figure">Lines</th>
              </tr>
            </thead>
            <tbody>
              {entries.items.map((entry) => (
                <EntryRow entry={entry} href={href(entry)} />
              ))}
            </tbody>
          </table>
        )}
      </div>
      <NumberedPager page={entries} href={(number) => link("/files", { project, folder, page: number })} />
    </Layout>,
  );
}

function EntryRow({ entry, href }: { entry: FolderEntry; href: string }): JSX.Element {
  const kind = entry.target_file_id ? "file" : "folder";
  return (
    <tr>
      <td>
        <a href={href}>
          <svg class={`icon ${kind}`} viewBox="0 0 16 16" aria-hidden="true">
            <path d={SHAPES[kind]} />
          </svg>
          <Text value={entry.name} max={120} />
        </a>
        {kind === "folder" && <span class="facts"> · {counted(entry.files, "file")}</span>}
      </td>
      <td class="figure">{entry.version}</td>
      <td class="figure">{figure(entry.lines)}</td>
    </tr>
  );
}
