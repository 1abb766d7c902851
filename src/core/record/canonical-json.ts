/**
 * JSON with sorted members and no null ones. NUL and lone surrogates come out escaped, so Postgres
 * can store the result; RFC 8785 libraries throw on the latter, which a rejected attempt must record.
 */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_name, member: unknown) => {
    if (typeof member !== "object" || member === null || Array.isArray(member)) return member;
    const present = Object.entries(member).filter(([, field]) => field !== null);
    return Object.fromEntries(present.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
