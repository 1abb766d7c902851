import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { request as forward } from "node:http";
import { createServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { exchange } from "../../src/cli/remote/exchange.ts";
import { freePort } from "../support/postgres.ts";
import { useService } from "../support/service.ts";
import { newFolder, pushed } from "./support.ts";

const service = useService();
const files = { "a.txt": "one\n".repeat(5000), "é.txt": "two\n" };

/** The service behind TLS, with each reply compressed as Cloudflare would. `send` writes the reply's body. */
async function behindTls(send = (response, body) => response.end(body)) {
  const request = "req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const pem = execFileSync("openssl", request.split(" "), { stdio: "pipe" });
  const accepted = new Set();
  const server = createServer({ key: pem, cert: pem }, async (asked, response) => {
    accepted.add(`${asked.headers["user-agent"]} takes ${asked.headers["accept-encoding"]}`);
    const onward = forward(service.url + asked.url, { method: asked.method, headers: asked.headers });
    const [reply] = await once(asked.pipe(onward), "response");
    const body = gzipSync(await buffer(reply));
    send(response.writeHead(reply.statusCode, { "content-encoding": "gzip", "content-length": body.length }), body);
  });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const trusted = { NODE_EXTRA_CA_CERTS: newFolder({}, { "own.pem": pem }).at("own.pem") };
  return { address: { PATCHDIFF_URL: `https://127.0.0.1:${server.address().port}` }, trusted, accepted };
}

test("over HTTPS, replies come compressed, and an unknown certificate is refused", async () => {
  const { folder } = await pushed(service, files);
  const { address, trusted, accepted } = await behindTls();
  const home = await folder({}, {}, { ...address, ...trusted });
  await home.ok("pull");
  expect(home.tree()).toEqual(files);
  expect([...accepted]).toEqual(["patchdiff takes gzip"]);

  const { code, stderr } = await (await folder({}, {}, address)).run("pull");
  expect([code, stderr]).toEqual([2, expect.stringContaining("SELF_SIGNED_CERT")]);
});

test("a reply that is cut off is asked for again", async () => {
  const { folder } = await pushed(service, files);
  let replies = 0;
  const { address, trusted } = await behindTls((response, body) =>
    ++replies === 2 ? response.write(body.subarray(0, 10), () => response.destroy()) : response.end(body),
  );
  const home = await folder({}, {}, { ...address, ...trusted });
  await home.ok("pull");
  expect(home.tree()).toEqual(files);
});

test("a service that is not running is named", async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  const { code, stderr } = await newFolder({ PATCHDIFF_URL: url, PATCHDIFF_API_KEY: "key" }).run("pull");
  expect([code, stderr]).toEqual([2, `patchdiff: Cannot reach ${url} (ECONNREFUSED). Is the service running?\n`]);
});

/** Reads nothing, and answers at once or never. */
async function deafServer(answer = "") {
  const server = createTcpServer({ pauseOnConnect: true }, (socket) => {
    onTestFinished(() => void socket.destroy());
    socket.write(answer);
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

test("a TLS handshake that never ends is given up", async () => {
  await expect(exchange(`https://${await deafServer()}`, {})).rejects.toThrow("no answer");
});

test("a refusal in the middle of an upload lets the process end", async () => {
  const host = await deafServer("HTTP/1.1 401 No\r\ncontent-length: 0\r\n\r\n");
  const script = `import { exchange } from "${new URL("../../src/cli/remote/exchange.ts", import.meta.url)}";
    console.log((await exchange("http://${host}", { method: "POST" }, Buffer.alloc(2 ** 26))).status)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script]);
  expect(stdout).toContain("401");
});

test("a proxy is used only if Node is told to use one", async () => {
  const { folder } = await pushed(service, files);
  const HTTP_PROXY = `http://127.0.0.1:${await freePort()}`;
  const pull = async (env) => (await (await folder({}, {}, { HTTP_PROXY, ...env })).run("pull")).code;
  expect(await pull({ NODE_USE_ENV_PROXY: "0" })).toBe(0);
  expect(await pull({ NODE_OPTIONS: "--use-env-proxy" })).toBe(2);
});
