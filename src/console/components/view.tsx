import type { JSX } from "hono/jsx/jsx-runtime";
import { fileName } from "../../core/tree/paths.ts";
import type { OpenView, View } from "../../service/console/view.ts";
import { folderLink, link } from "../links.ts";
import { figure, momentOf } from "../text/format.ts";
import { AttemptLink } from "./attempts.tsx";
import { BranchName } from "./branches.tsx";
import { Text } from "./text.tsx";

const FOLDERS_LINKED = 8;
export const NO_PROJECT = "Without a project";

/** The way down to `path`, and its last segment as the page's heading. */
export function PathHeading({ view, path }: { view: View; path: string }): JSX.Element {
  const { project } = view;
  const segments = project === null ? [] : path.split("/").slice(0, -1);
  const folders = segments.map((name, depth) => ({ name, folder: segments.slice(0, depth + 1).join("/") }));
  const steps = [
    ...(path === "" ? [] : [{ name: project ?? NO_PROJECT, folder: "" }]),
    ...folders.slice(-FOLDERS_LINKED - 1, -FOLDERS_LINKED).map(({ folder }) => ({ name: folder, folder })),
    ...folders.slice(-FOLDERS_LINKED),
  ];
  return (
    <div>
      <nav class="crumbs" aria-label="Breadcrumb">
        <a href={link("")}>Projects</a>
        {steps.map(({ name, folder }) => (
          <>
            {" / "}
            <a href={folderLink(view, folder)}>
              <Text value={name} max={80} />
            </a>
          </>
        ))}
      </nav>
      <h1>
        <Text value={nameOf(view, path)} />
      </h1>
    </div>
  );
}

/** What a page about `path` is called. Outside a project a name has no folders. */
export function nameOf({ project }: View, path: string): string {
  if (project === null) return path || NO_PROJECT;
  return fileName(path) || project;
}

/** Says that a page shows the past or a branch. `href` is the address of the same page in another view. */
export function ViewNotice({ view, href }: { view: OpenView; href: (view: View) => string }): JSX.Element | null {
  const { project, at, branch, latestPosition = 0, changeset } = view;
  if (branch) {
    return (
      <div class="notice row spread">
        <p>
          <strong>On the branch</strong> <BranchName branch={branch} />
          {branch.closed && `, which was ${branch.state}`}: main at position {figure(branch.base_position)}, with the
          work of <Text value={branch.key_name} max={60} />.
        </p>
        <a href={href({ project })}>See main</a>
      </div>
    );
  }
  if (at === undefined) return null;
  return (
    <div class="notice row spread">
      <p>
        <strong>
          At position {figure(at)} of {figure(latestPosition)}
        </strong>
        {changeset && (
          <>
            {`, ${momentOf(changeset.created_at)}: `}
            <AttemptLink attempt={changeset} max={80} />
          </>
        )}
      </p>
      <a href={href({ project })}>See it as it is now</a>
    </div>
  );
}
