import type { JSX } from "hono/jsx/jsx-runtime";
import type { DiffFile } from "../../core/change/unified-diff.ts";
import type { ChangedFiles } from "../../service/console/changes.ts";
import { fileLink } from "../links.ts";
import { type DiffPosition, diffPage, type FileDiff } from "../text/diff-rows.ts";
import { figure } from "../text/format.ts";
import type { Row } from "../text/rows.ts";
import { Pager } from "./pager.tsx";
import { RowText } from "./row-text.tsx";
import { Text } from "./text.tsx";

const SIGNS = { same: "", removed: "−", added: "+" };
const WITHHELD = "Withheld: from before the file came into this key's folder";

interface Props {
  changes: ChangedFiles;
  from: DiffPosition;
  /** The address of the page that starts at a position. */
  href: (position: Partial<DiffPosition>) => string;
}

export function Diff({ changes, from, href }: Props): JSX.Element {
  const { diffs, next } = diffPage(changes, from);
  const isLater = from.file > 0 || from.row > 0;
  return (
    <>
      {(isLater || next) && diffs.length > 0 && (
        <p class="notice">
          This diff takes several pages. Shown here: files {from.file + 1} to {from.file + diffs.length} of{" "}
          {changes.total}.
        </p>
      )}
      {diffs.map((diff) => (
        <FileCard diff={diff} />
      ))}
      <Pager back={isLater && ["Start of the diff", href({})]} next={next && ["More of the diff", href(next)]} />
    </>
  );
}

function FileCard({ diff }: { diff: FileDiff }): JSX.Element {
  const { beforePath, afterPath } = diff.file;
  return (
    <section class="card">
      <header class="row spread">
        <div class="row">
          <h2 class="file-name mono">
            {beforePath && afterPath && beforePath !== afterPath && (
              <span class="muted">
                <Text value={beforePath} /> →{" "}
              </span>
            )}
            <a href={fileLink(diff.targetId, { version: diff.version })}>
              <Text value={afterPath ?? beforePath ?? ""} />
            </a>
          </h2>
          {(diff.withheld ? [WITHHELD] : factsOf(diff.file, diff.added + diff.removed > 0)).map((fact) => (
            <span class="badge">{fact}</span>
          ))}
          {diff.continued && <span class="badge">Continued</span>}
        </div>
        <span class="mono">
          <span class="plus">+{figure(diff.added)}</span> <span class="minus">−{figure(diff.removed)}</span>
        </span>
      </header>
      {diff.rows.length > 0 && (
        <table class="code">
          {diff.rows.map((row) => (
            <DiffRow row={row} />
          ))}
        </table>
      )}
    </section>
  );
}

function factsOf({ beforePath, afterPath, beforeExecutable, afterExecutable }: DiffFile, edited: boolean): string[] {
  if (afterPath === null) return ["Deleted"];
  const facts = beforePath === afterPath ? [] : [beforePath === null ? "Created" : "Moved"];
  if (!beforeExecutable !== !afterExecutable) facts.push(afterExecutable ? "Executable" : "No longer executable");
  return facts.length > 0 || edited ? facts : ["Text unchanged"];
}

function DiffRow({ row }: { row: Row }): JSX.Element {
  return (
    <tr class={row.kind}>
      {row.kind === "note" ? (
        <td colspan={4}>{row.text}</td>
      ) : (
        <>
          <td class="n">{row.oldLine}</td>
          <td class="n">{row.newLine}</td>
          <td class="sign">{SIGNS[row.kind]}</td>
          <RowText row={row} />
        </>
      )}
    </tr>
  );
}
