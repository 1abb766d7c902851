import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import * as z from "zod";
import { kindFields } from "../../core/tree/pointer.ts";
import { idOfBranch } from "../../service/console/branches.ts";
import { browseDeleted, browseFolder, type DeletedEntry, type FolderEntry } from "../../service/console/listings.ts";
import { type OpenView, openBranchView, openProjectView } from "../../service/console/view.ts";
import type { AppEnv } from "../../web/context.ts";
import { Kind } from "../components/entry.tsx";
import { Layout } from "../components/layout.tsx";
import { NumberedPager } from "../components/pager.tsx";
import { Text } from "../components/text.tsx";
import { nameOf, PathHeading, ViewNotice } from "../components/view.tsx";
import { fileLink, folderLink, link } from "../links.ts";
import { requireView } from "../lookup.ts";
import { pageNumber, parseQuery, queryCount, queryPath, queryText } from "../query.ts";
import { counted, figure, inWords, momentOf } from "../text/format.ts";

const SHAPES = { folder: "M1.5 3h4.5l1.5 2h7v8.5h-13z", file: "M3.5 1.5h6l3 3v10h-9zM9.5 1.5v3h3" };

const folderQuery = z.object({
  project: queryText.nullable().default(null),
  at: queryCount.optional(),
  branch: z.guid().optional(),
  folder: queryPath.default(""),
  page: pageNumber,
  deleted_page: pageNumber,
});

export async function folderPage(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const { folder, page, deleted_page, branch, ...wanted } = parseQuery(c, folderQuery);
  const view = await requireView(branch ? openBranchView(caller, branch) : openProjectView(caller, wanted));
  const [entries, deleted] = await Promise.all([
    browseFolder(caller, view, folder, page),
    browseDeleted(caller, view, folder, deleted_page),
  ]);
  const href = ({ name, target_file_id }: FolderEntry | DeletedEntry, moment?: Moment): string =>
    target_file_id ? fileLink(target_file_id, moment) : folderLink(view, folder ? `${folder}/${name}` : name);
  return c.html(
    <Layout caller={caller} title={nameOf(view, folder)} section="Projects">
      <div class="row spread">
        <PathHeading view={view} path={folder} />
        {view.project !== null && <Controls view={view} folder={folder} />}
      </div>
      <ViewNotice view={view} href={(other) => folderLink(other, folder)} />
      <div class="card">
        {entries.items.length === 0 ? (
          <p class="empty">No file {view.at === undefined ? "is here" : "was here then"}.</p>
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
                <tr>
                  <td>
                    <EntryName entry={entry} href={href(entry, momentOfEntry(view, entry))} />
                    <EntryKind entry={entry} />
                    {entry.on_branch && <span class="badge fate good">Written on this branch</span>}
                    {entry.fate && (
                      <>
                        {" "}
                        <span class="badge fate">
                          {inWords(entry.fate)} {view.branch ? "on main" : "since"}
                        </span>
                      </>
                    )}
                  </td>
                  <td class="figure">{entry.version}</td>
                  <td class="figure">{entry.lines !== null && figure(entry.lines)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
      <NumberedPager page={entries} href={(number) => folderLink(view, folder, { page: number })} />
      {deleted.items.length > 0 && <DeletedEntries entries={deleted.items} href={href} />}
      <NumberedPager
        page={deleted}
        href={(number) => `${folderLink(view, folder, { page, deleted_page: number })}#deleted`}
      />
    </Layout>,
  );
}

type Moment = { at?: number; branch?: string };

/** A file that a branch has not written is main's, as it was at the branch's base. */
function momentOfEntry({ at, branch }: OpenView, { on_branch }: FolderEntry): Moment {
  if (!branch) return { at };
  return on_branch ? {} : { at: branch.base_position, branch: idOfBranch(branch) };
}

function Controls({ view, folder }: { view: OpenView; folder: string }): JSX.Element {
  const { project, at, branch, latestPosition } = view;
  const links = (
    <>
      <a class="button" href={link("/activity", { project, branch: branch?.name, path: folder })}>
        History
      </a>
      <a class="button" href={link("/branches", { project })}>
        Its branches
      </a>
    </>
  );
  if (branch) return <p class="row">{links}</p>;
  return (
    <form class="row versions" action={link("/files")}>
      <input type="hidden" name="project" value={project ?? ""} />
      <input type="hidden" name="folder" value={folder} />
      <label>
        Position
        <input type="number" name="at" min={0} max={latestPosition} value={at ?? latestPosition} />
      </label>
      <button type="submit">Show</button>
      {links}
    </form>
  );
}

function DeletedEntries({
  entries,
  href,
}: {
  entries: DeletedEntry[];
  href: (entry: DeletedEntry) => string;
}): JSX.Element {
  return (
    <>
      <h2 class="subhead" id="deleted">
        Deleted
      </h2>
      <div class="card">
        <table class="listing deleted">
          {entries.map((entry) => (
            <tr>
              <td class="row spread">
                <span>
                  <EntryName entry={entry} href={href(entry)} />
                </span>
                {entry.key_name !== null && entry.deleted_at !== null && (
                  <span class="facts">
                    by <Text value={entry.key_name} max={40} />, {momentOf(entry.deleted_at)}
                  </span>
                )}
              </td>
            </tr>
          ))}
        </table>
      </div>
    </>
  );
}

function EntryName({ entry, href }: { entry: FolderEntry | DeletedEntry; href: string }): JSX.Element {
  const kind = entry.target_file_id ? "file" : "folder";
  return (
    <>
      <a class="name" href={href}>
        <svg class={`icon ${kind}`} viewBox="0 0 16 16" aria-hidden="true">
          <path d={SHAPES[kind]} />
        </svg>
        <Text value={entry.name} max={120} />
      </a>
      {kind === "folder" && <span class="facts"> · {counted(entry.files, "file")}</span>}
    </>
  );
}

function EntryKind({ entry }: { entry: FolderEntry }): JSX.Element | null {
  const kind = kindFields(entry);
  if (!kind) return null;
  return (
    <span class="facts kind">
      {" "}
      <Kind of={kind} max={40} />
    </span>
  );
}
