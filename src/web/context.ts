import type { CallSummary } from "../mcp/server.ts";
import type { Caller } from "../service/caller.ts";
import type { Database, Environment } from "../service/environment.ts";

export interface AppEnv {
  Bindings: Environment;
  Variables: {
    database: Database;
    /** Set on the routes behind a key. */
    caller: Caller;
    summary: CallSummary | undefined;
  };
}
