import type { JSX } from "hono/jsx/jsx-runtime";
import type { BranchLabel } from "../../service/console/branches.ts";
import { branchLink, folderLink } from "../links.ts";
import { Text } from "./text.tsx";

export function BranchName({ branch }: { branch: BranchLabel }): JSX.Element {
  return (
    <a class="branch mono" href={branchLink(branch)}>
      <Text value={branch.name} max={100} />
    </a>
  );
}

interface Place {
  project: string | null;
  branch: BranchLabel | null;
  off_main?: boolean;
}

/** Follows a key's or a file's name: " in shop, on fix-login". */
export function Whereabouts({ of, linked }: { of: Place; linked?: boolean }): JSX.Element | null {
  const { project, branch, off_main } = of;
  if (project === null) return null;
  const name = <Text value={project} max={linked ? 200 : 40} />;
  return (
    <>
      {" in "}
      {linked ? <a href={folderLink({ project })}>{name}</a> : name}
      {branch ? (
        <>
          , on <BranchName branch={branch} />
        </>
      ) : (
        off_main && ", for a branch"
      )}
    </>
  );
}
