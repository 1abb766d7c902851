const HASH_DIGITS = 8;
/** Nine digits always fit the integer column of a version. */
const REV = /^(0|[1-9]\d{0,8})-([0-9a-f]{8})$/;

export function formatRev(version: number, hash: string): string {
  return `${version}-${hash.slice(0, HASH_DIGITS)}`;
}

export function parseRev(rev: string): { version: number; hashPrefix: string } | undefined {
  const [, version, hashPrefix] = REV.exec(rev) ?? [];
  return hashPrefix === undefined ? undefined : { version: Number(version), hashPrefix };
}
