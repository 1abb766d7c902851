/** The newest migration. */
export const SCHEMA_VERSION = 37;
