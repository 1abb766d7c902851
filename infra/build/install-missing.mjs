// Runs before `npm start` and `npm test`, so it is plain JavaScript that the oldest supported Node can run.
// The script that follows finds Node 24 first on its PATH, in node_modules/.bin.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));
const { packages } = readJson("package-lock.json");

function isInstalled(name) {
  const folder = `node_modules/${name}`;
  return (
    existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === packages[folder].version
  );
}

const hasCurrentNode = () => Number.parseInt(process.versions.node, 10) >= 24 || existsSync("node_modules/.bin/node");
const needed = Object.keys({ ...packages[""].dependencies, ...packages[""].devDependencies });

if (!needed.every(isInstalled) || !hasCurrentNode()) {
  console.error("Installing dependencies...");
  execSync("npm ci --include=dev --include=optional --loglevel=error", { stdio: ["inherit", 2, 2] });
}
if (!hasCurrentNode()) {
  console.error("PatchDIFF needs Node 24, and brings none for this platform. Install it.");
  process.exit(1);
}
