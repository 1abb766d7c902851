export type Violation = {
  kind:
    | "lost" // Something that was acknowledged is not stored.
    | "repeated" // One operation is stored twice.
    | "refused but present"
    | "torn" // Only some of a commit's files have it.
    | "version gap"
    | "position gap"
    | "guard ignored"
    | "unasked" // No client sent it there, as when a branch's commit is found on main.
    | "unchecked merge"
    | "wrong view" // A reader or a runner was shown what that position did not hold.
    | "wrong state"
    | "wrong text"
    | "wrong place"
    | "wrong reply" // It names a version or hash that the journals do not lead to.
    | "replies disagree"
    | "unexpected reply"
    | "replay failed"
    | "changed afterwards";
  detail: string;
};

export type Report = (kind: Violation["kind"], detail: string) => void;
