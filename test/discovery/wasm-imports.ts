import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";

/** Makes Node import a `.wasm` file as workerd does, as a compiled module. Import discovery only afterwards. */
export function importWasmAsWorkerd() {
  Object.assign(globalThis, { compileWasm: (url: string) => new WebAssembly.Module(readFileSync(new URL(url))) });
  registerHooks({
    load(url, context, nextLoad) {
      if (!url.endsWith(".wasm")) return nextLoad(url, context);
      return { format: "module", source: `export default compileWasm(${JSON.stringify(url)});`, shortCircuit: true };
    },
  });
}
