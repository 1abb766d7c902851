import { Command, Option } from "commander";
import { printResult } from "../../terminal/output.ts";
import { jsonOption } from "../options.ts";
import { wholeNumber } from "../values.ts";
import { auditsCommand } from "./audits.ts";
import { keysCommand } from "./keys.ts";
import { rulesCommand } from "./rules.ts";
import { eraseCommand, tenantsCommand } from "./tenants.ts";

const migrateCommand = new Command("migrate")
  .description("bring a database to this release's schema, or back to an older one")
  .addOption(new Option("--database-url <url>", "the owner's direct connection").env("DATABASE_URL"))
  .option("--to <version>", "the schema version (default: the newest); going back drops data", wholeNumber)
  .addOption(jsonOption())
  .action(async (options: { databaseUrl?: string; to?: number; json?: boolean }) => {
    if (!options.databaseUrl) throw new Error("Set DATABASE_URL or --database-url. `serve` migrates its own database.");
    const { migrateUrl } = await import("../../../../infra/migrate.ts");
    const { from, to } = await migrateUrl(options.databaseUrl, options.to);
    const outcome = from === to ? `The schema is at version ${to}.` : `Migrated from version ${from} to ${to}.`;
    printResult(options.json, { status: "ok", from, to }, [outcome]);
  });

export const adminCommand = new Command("admin")
  .description("manage tenants, keys, rules, audits and the schema")
  .addCommand(tenantsCommand)
  .addCommand(keysCommand)
  .addCommand(rulesCommand)
  .addCommand(auditsCommand)
  .addCommand(eraseCommand)
  .addCommand(migrateCommand);
