import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { LIMITS } from "../../core/limits.ts";
import type { Conflict, ListedBranch, Outlook } from "../../service/console/branches.ts";
import { branchLink } from "../links.ts";
import { counted, figure, inWords } from "../text/format.ts";
import { Text } from "./text.tsx";

/** A checkbox each, under a name of its own, so that a form that is sent again keeps them all. */
export const KEEP_FIELD = "keep_";

const CAUSES: Record<Conflict["kind"], string> = {
  text: "Both sides changed the same text.",
  delete: "One side deleted it, and the other changed it.",
  move: "The sides moved it to different paths.",
  path: "Each side has something else at this path.",
  duplicate: "The sides together give one name twice.",
  syntax: "It would not parse.",
};

interface Props {
  branch: ListedBranch;
  outlook: Outlook;
  /** Undefined for a key that may only look. One that `proposes` cannot approve or decline. */
  role: "reviews" | "proposes" | undefined;
  /** What the merge's changeset is to say, unless the person changes it. */
  message: string;
}

/** What a merge would meet, and what can be done about it. */
export function Review({ branch, outlook, role, message }: Props): JSX.Element {
  const { conflicts, conflictsOmitted, problem } = outlook;
  const canMerge = !problem && conflictsOmitted === 0 && conflicts.every(({ keepable }) => keepable);
  const prospects = <Prospects branch={branch} outlook={outlook} offersKeep={canMerge && role !== undefined} />;
  return (
    <section class="card review">
      {role && canMerge ? (
        <Action branch={branch} action="merge">
          {prospects}
          <div class="row confirm">
            <Message label="Message for main's history" value={message} />
            <button type="submit" class="primary">
              {role === "reviews" ? "Merge" : "Propose"}
            </button>
          </div>
        </Action>
      ) : (
        <div class="padded stack tight">{prospects}</div>
      )}
      {role === "reviews" && (
        <Action branch={branch} action="decline">
          <div class="row confirm">
            <Message label="To send it back, say what its author should change" value="" />
            <button type="submit">Decline</button>
          </div>
        </Action>
      )}
      {role && branch.main_position > branch.base_position && (
        <Action branch={branch} action="update">
          <div class="row spread">
            <p class="facts">
              An update brings main's newer work onto the branch, with markers where texts clash. Main stays as it is.
            </p>
            <button type="submit">Update from main</button>
          </div>
        </Action>
      )}
      {role && (
        <details>
          <summary class="facts">Discard…</summary>
          <Action branch={branch} action="discard">
            <div class="row spread">
              <p class="facts">This closes the branch unmerged, for good. Its page and its history stay.</p>
              <button type="submit" class="danger">
                Discard the branch
              </button>
            </div>
          </Action>
        </details>
      )}
    </section>
  );
}

/** The position ties the form to the state that the page shows, and the key makes it apply once. */
function Action({ branch, action, children }: { branch: ListedBranch; action: string; children: Child }): JSX.Element {
  return (
    <form class="padded stack tight" method="post" action={branchLink(branch)}>
      <input type="hidden" name="action" value={action} />
      <input type="hidden" name="expected_position" value={branch.position} />
      <input type="hidden" name="client_request_id" value={crypto.randomUUID()} />
      {children}
    </form>
  );
}

function Message({ label, value }: { label: string; value: string }): JSX.Element {
  const rows = Math.min(6, value.split("\n").length);
  return (
    <label>
      {label}
      <textarea name="message" rows={rows} maxlength={LIMITS.intentChars} required>
        {value}
      </textarea>
    </label>
  );
}

function Prospects({
  branch,
  outlook,
  offersKeep,
}: Pick<Props, "branch" | "outlook"> & { offersKeep: boolean }): JSX.Element {
  const { verdict, conflicts, conflictsOmitted, problem, warnings } = outlook;
  const [heading, advice] = summaryOf(branch, outlook);
  return (
    <>
      <h2 class={toneOf(outlook)}>{heading}</h2>
      {advice && <p class="muted">{problem ? <Text value={problem} /> : advice}</p>}
      <ul class="findings">
        {conflicts.map(({ path, line, kind }, index) => (
          <li class="row">
            <Place path={path} line={line} />
            <span>{kind === "text" && verdict === "unresolved" ? "It holds conflict markers." : CAUSES[kind]}</span>
            {offersKeep && (
              <label class="choice">
                <input type="checkbox" name={`${KEEP_FIELD}${index}`} value={path} required />
                {kind === "syntax" ? "Merge it all the same" : "Keep this branch's side"}
              </label>
            )}
          </li>
        ))}
        {conflictsOmitted > 0 && <li class="muted">and {figure(conflictsOmitted)} more</li>}
        {warnings.map(({ code, path, line, detail = "", uses = [] }) => (
          <li class="row">
            <span class="badge warn">{inWords(code)}</span>
            <Place path={path} line={line} />
            <Text value={detail} max={400} />
            {uses.map((use) => (
              <Place {...use} />
            ))}
          </li>
        ))}
      </ul>
    </>
  );
}

function toneOf({ verdict, warnings }: Outlook): string | undefined {
  if (verdict !== "clean") return "minus";
  return warnings.length === 0 ? "plus" : undefined;
}

function summaryOf({ whole }: ListedBranch, outlook: Outlook): [heading: string, advice?: string] {
  const { verdict, conflicts, conflictsOmitted, warnings } = outlook;
  if (verdict === "clean") {
    if (!whole) return ["The files that this key sees have no conflicts"];
    return [warnings.length > 0 ? `It can merge, with ${counted(warnings.length, "warning")}` : "It merges cleanly"];
  }
  const count = counted(conflicts.length + conflictsOmitted, "conflict");
  if (verdict === "unresolved") {
    const markers = conflicts.some(({ keepable }) => !keepable);
    return [`An update left ${count}`, markers ? "Its author must commit the files without their markers." : undefined];
  }
  const advice = "Its author can update the branch and settle that. Decline it to ask for this.";
  return [conflicts.length > 0 ? `A merge would meet ${count}` : "It cannot merge", advice];
}

function Place({ path, line }: { path: string; line?: number | null }): JSX.Element {
  return (
    <code>
      <Text value={path} max={160} />
      {typeof line === "number" && `:${line}`}
    </code>
  );
}
