import { discover, judgeEdit } from "../../src/discovery/discover.ts";
import { languageOf } from "../../src/discovery/languages.ts";

// Watches the one WASM memory from outside, so that discovery needs no test hook.
let memory: WebAssembly.Memory | undefined;
WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
  construct(Memory, [descriptor]) {
    memory = new Memory(descriptor);
    return memory;
  },
});

/** The heap starts as zeros, so its last other word marks the most that was ever in use. */
function heapHighWater() {
  return memory ? new Uint32Array(memory.buffer).findLastIndex((word) => word !== 0) * 4 : 0;
}

export default {
  async fetch(request: Request) {
    const { pathname } = new URL(request.url);
    if (pathname === "/heap") return Response.json({ size: memory?.buffer.byteLength, highWater: heapHighWater() });
    const { filename, contentType = "text/plain", text, times = 1, before, owner } = await request.json();
    const language = languageOf(filename, contentType, text);
    if (pathname === "/judge")
      return Response.json(await judgeEdit({ text: before, language }, { text, language }, owner));
    for (let run = 1; run < times; run++) await discover(`${text}${" ".repeat(run % 40)}`, language);
    return Response.json(await discover(text, language, owner));
  },
};
