#!/usr/bin/env node
// Git runs this for a remote whose URL starts with patchdiff::
process.argv.splice(2, 0, "git-remote", "--");
await import("./patchdiff.js");
