import type { SyncOptions } from "../sync/model.ts";
import { receive } from "../sync/receive.ts";
import { runSync } from "../sync/run.ts";
import { syncCommand } from "./options.ts";

export const pullCommand = syncCommand("pull")
  .summary("bring a project's changes into a folder")
  .description(
    "Bring what changed in the project into the folder, merged with your own changes. " +
      "Restores line endings, byte-order marks and the executable bit, and leaves other files alone.",
  )
  .action((dir: string | undefined, options: SyncOptions) => runSync(dir, options, "remote", receive));
