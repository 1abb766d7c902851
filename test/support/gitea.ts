import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pRetry from "p-retry";

/** Gitea refuses to run as root. */
const NOBODY = 65_534;

/** Starts the Gitea at `program` on loopback, with SQLite, and with nothing that calls out. */
export async function startGitea(program: string, cleanup: AsyncDisposableStack) {
  const home = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "patchdiff-gitea-"))).path;
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await promisify(probe.close).call(probe);
  const config = join(home, "app.ini");
  writeFileSync(
    config,
    `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nDISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n[actions]\nENABLED = false
[cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Error\n`,
  );
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) for (const path of [home, config]) chownSync(path, NOBODY, NOBODY);
  const options = { ...user, cwd: home, env: { PATH: process.env.PATH, HOME: home, GITEA_WORK_DIR: home } };
  const run = async (command: string) =>
    (await promisify(execFile)(program, ["--config", config, ...command.split(" ")], options)).stdout.trim();
  await run("migrate");
  /** Gives a token, since a password would be hashed anew for each request. */
  async function createUser(name: string) {
    await run(
      `admin user create --username ${name} --email ${name}@example.invalid --random-password --must-change-password=false`,
    );
    return run(`admin user generate-access-token --username ${name} --scopes all --raw`);
  }
  const token = await createUser("team");

  const server = spawn(program, ["--config", config, "web"], { ...options, stdio: "ignore" });
  const ended = once(server, "exit");
  // Its graceful shutdown can hang, and it has nothing to keep.
  cleanup.defer(async () => void (server.kill("SIGKILL") && (await ended)));
  await pRetry(() => fetch(`http://127.0.0.1:${port}/api/healthz`), { retries: 300, minTimeout: 200, factor: 1 });

  async function api(method: string, route: string, body?: object, as = token) {
    const headers = { authorization: `token ${as}`, "content-type": "application/json" };
    const response = await fetch(`http://127.0.0.1:${port}/api/v1/${route}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${route}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  }
  /** Makes an empty repository, and gives the URL to push to. */
  async function createRepository(name: string) {
    await api("POST", "user/repos", { name, default_branch: "main" });
    return `http://team:${token}@127.0.0.1:${port}/team/${name}.git`;
  }
  return { token, api, createUser, createRepository };
}
