import { type FileNames, freeUses, isOwnMember, type Name, qualifierRoot } from "./name.ts";
import { isBuiltIn, isLibraryMember } from "./well-known.ts";

/** A definition or an import that a file no longer has. */
export interface Loss {
  name: string;
  path: string;
  family: string;
  /** Whether uses in other files could have meant it. */
  shared: boolean;
  member: boolean;
}

/** A file's copies of one name. */
export interface Copies extends FileNames {
  path: string;
}

/** Where a member is used by its bare name, a bare name elsewhere may have meant it. */
const BARE_MEMBERS = ["java", "c", "csharp", "ruby"];
/** Where a module can be named without being imported: by a path with dots, or by one without. */
const DOTTED_MODULES = ["java", "csharp"];
const OTHER_MODULES = ["c", "ruby", "php", "rust"];
const WITHIN_PROJECT = /^(?:\.|[@~#]\/|(?:crate|super|self)(?:::|$))/;
const INDEX_FILES = ["__init__", "index", "mod", "lib"];

/** What a file lost of one name between two of its texts. */
export function lossOf(family: string, before: Copies, after: Copies): Loss | undefined {
  const [first] = before.names;
  if (!first) return undefined;
  const place = { name: first.text, path: after.path, family };
  const overrides = before.names.some(({ qualifier }) => qualifier === "super" || qualifier === "base");
  for (const member of overrides ? [false] : [false, true]) {
    const loss = { ...place, member, shared: !(member && isLibraryMember(first.text)) };
    const had = before.names.some((name) => name.shared && !name.loose && Boolean(name.member) === member);
    const reimports = !member && after.names.some(({ kind, scope, local }) => kind === "import" && scope && !local);
    if (had && !reimports && !defines(loss, after)) return loss;
  }
  const bindings = ({ names }: Copies): Name[] => names.filter((name) => name.scope && !name.loose && !name.member);
  if (bindings(after).length >= bindings(before).length) return undefined;
  // Either way the name can come from somewhere that no search would find.
  if (freeUses(before.names).length > 0) return undefined;
  // Rust needs no import for a crate, so after `use memchr::memchr` has gone, `memchr::` still works.
  if (family === "rust" && bindings(before).some(({ text, source }) => source === text)) return undefined;
  if (after.wildcard && bindings(before).some(({ kind }) => kind === "import")) return undefined;
  return { ...place, shared: false, member: false };
}

/** Whether the file has what the lost name's uses could mean instead. */
export function defines(loss: Loss, { names }: Copies): boolean {
  const anyMember = loss.member || BARE_MEMBERS.includes(loss.family);
  return names.some((name) => (name.shared && (anyMember || !name.member)) || (loss.member && name.loose));
}

/** The uses in a file that the loss breaks, unless some file `defines` the name. */
export function brokenUses(loss: Loss, file: Copies): Name[] {
  const atHome = file.path === loss.path;
  if (!atHome && !loss.shared) return [];
  const bare = new Set(couldBeBare(loss, file.path) ? freeUses(file.names) : []);
  return file.names.filter((use) => {
    if (use.imported) return loss.shared && couldBeImported(loss) && leadsTo(loss.path, use);
    if (use.kind !== "use" || use.loose) return false;
    return use.member ? couldBeMember(loss, use) : bare.has(use);
  });
}

/** Those of them that no other file could mend, since only an import brings a name into this one. */
export function certainlyBroken(loss: Loss, file: Copies): Name[] {
  return file.path === loss.path && !file.open ? brokenUses(loss, file).filter(isBare) : [];
}

function isBare({ kind, member }: Name): boolean {
  return kind === "use" && !member;
}

/** Whether a use takes the name from a file that itself imports it from outside the project. */
export function isPassedOn(loss: Loss, use: Name, files: Copies[]): boolean {
  return files.some(({ path, names }) => {
    const passes = names.some((name) => name.kind === "import" && !name.local && !leadsTo(loss.path, name));
    const [stem = "", folder] = partsOf(path);
    return passes && modulesOf(use).includes(INDEX_FILES.includes(stem) ? (folder ?? "") : stem);
  });
}

function couldBeBare({ name, family, member, path }: Loss, usedIn: string): boolean {
  if (isBuiltIn(family, name) || (member && !BARE_MEMBERS.includes(family))) return false;
  return family !== "go" || folderOf(path) === folderOf(usedIn);
}

/** Static members and variants are imported too. */
function couldBeImported({ member, family }: Loss): boolean {
  return !member || family === "java" || family === "rust";
}

function couldBeMember(loss: Loss, use: Name): boolean {
  if (isOwnMember(use)) return loss.member;
  if (!loss.shared) return false;
  if (use.source !== undefined) return leadsTo(loss.path, use);
  if (!loss.member) return couldBeModule(loss.family, use.qualifier) && leadsTo(loss.path, use);
  return !isBuiltIn(loss.family, qualifierRoot(use) ?? "");
}

function couldBeModule(family: string, qualifier: string | undefined): boolean {
  if (qualifier === undefined) return false;
  return DOTTED_MODULES.includes(family) || (OTHER_MODULES.includes(family) && !qualifier.includes("."));
}

/** Whether an import or a qualifier may name the file at `path`, or a package around it, and not a library. */
function leadsTo(path: string, use: Name): boolean {
  const parts = partsOf(path);
  return WITHIN_PROJECT.test(use.source ?? use.qualifier ?? "") || modulesOf(use).some((each) => parts.includes(each));
}

/** The last part of its source, and the parts of its qualifier. */
function modulesOf({ source = "", qualifier = "" }: Name): string[] {
  const last = source
    .replace(/\.[cm]?[jt]sx?$|\/v\d+$/, "")
    .split(/[./:\\]+/)
    .findLast((part) => part !== "");
  return [last ?? "", ...qualifier.split(/[.:\\]+/)].filter((part) => part !== "");
}

/** The file's name without its extensions, then its folders, the nearest first. */
function partsOf(path: string): string[] {
  const [file = "", ...folders] = path.split("/").reverse();
  return [file.split(".", 1).join(), ...folders];
}

function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/") + 1);
}
