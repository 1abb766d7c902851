import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { request as forward } from "node:http";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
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
    accepted.add(asked.headers["accept-encoding"]);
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
  expect([...accepted]).toEqual(["gzip"]);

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
