import { Command } from "commander";
import { runHelper } from "../git-remote/helper.ts";

/** Git starts it through bin/git-remote-patchdiff.js. It is no command for people, and the help leaves it out. */
export const gitRemoteCommand = new Command("git-remote").argument("<remote>").argument("<url>").action(runHelper);
