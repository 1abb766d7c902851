import type { SyncOptions } from "../sync/model.ts";
import { runSync } from "../sync/run.ts";
import { send } from "../sync/send.ts";
import { syncCommand } from "./options.ts";

export const pushCommand = syncCommand("push")
  .summary("send a folder's changes to a project")
  .description(
    "Send what changed in the folder since the last push or pull, merged with what agents did meanwhile. " +
      "Honours .gitignore, and names each file that cannot be stored. Never changes the folder's files.",
  )
  .option("-m, --message <intent>", "the intent that history shows", "Push from a checkout")
  .action((dir: string | undefined, options: SyncOptions & { message: string }) =>
    runSync(dir, options, "local", async (session, plan, landed) => {
      await send(session, plan, options.message, landed);
      return [];
    }),
  );
