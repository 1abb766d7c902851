import { Command, InvalidArgumentError, Option } from "commander";
import { z } from "zod";

export const TENANT_ARGUMENT = ["<tenant>", "a tenant's id or name"] as const;

export function jsonOption(): Option {
  return new Option("--json", "print the result as one JSON object");
}

function serviceCommand(name: string): Command {
  return new Command(name)
    .addOption(new Option("--url <url>", "the service (default: a local serve)").env("PATCHDIFF_URL"))
    .addOption(jsonOption());
}

export function operatorCommand(name: string): Command {
  return serviceCommand(name).addOption(
    new Option("--admin-token <token>", "the operator's secret (default: a local serve's)").env(
      "PATCHDIFF_ADMIN_TOKEN",
    ),
  );
}

export function projectCommand(name: string): Command {
  return serviceCommand(name)
    .addOption(new Option("--api-key <key>", "an agent key (default: a local serve's)").env("PATCHDIFF_API_KEY"))
    .option("-p, --project <name>", 'default: the key\'s, else the one the folder follows, else "default"');
}

export function mergeCommand(name: string): Command {
  return projectCommand(name)
    .argument("[dir]", "the checkout (default: this folder)")
    .addOption(new Option("--ours", "settle conflicts in favour of the folder").conflicts("theirs"))
    .option("--theirs", "settle conflicts in favour of the service");
}

export function syncCommand(name: string): Command {
  return mergeCommand(name)
    .option("-n, --dry-run", "say what would change, and change nothing")
    .option("--allow-mass-delete", "go ahead even if most files would be deleted");
}

/** Ids go into URLs, where ".." would name another route. */
export function identifier(text: string): string {
  if (!z.guid().safeParse(text).success) throw new InvalidArgumentError("Give an id, as a listing shows it.");
  return text;
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}
