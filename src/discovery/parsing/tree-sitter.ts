import { Language, type ParseCallback, Parser, type Tree } from "web-tree-sitter";
import runtimeWasm from "web-tree-sitter/web-tree-sitter.wasm";
import { checkBudget, exceeds, OverBudget } from "./budget.ts";
import { firstErrorAt } from "./first-error.ts";

const PAGES_PER_MIB = 16;
const MAX_HEAP_MIB = 64;
/** Covers the runtime's static data and stack. Everything above is zero after start-up. */
const SNAPSHOT_BYTES = 1 << 18;
const CHUNK_UNITS = 4096;

interface Runtime {
  grammars: Map<WebAssembly.Module, Language>;
  /** True while nothing has been parsed since start-up or the last reset. */
  fresh: boolean;
  reset: () => void;
}

type TreeReader<T> = (tree: Tree, syntaxErrorAt: number | null) => T;

let started: Promise<Runtime> | undefined;

/** Parses `text` within the budgets. The tree lives only while `read` runs. */
export async function withTree<T>(grammar: WebAssembly.Module, text: string, read: TreeReader<T>): Promise<T> {
  started ??= start();
  const runtime = await started;
  for (;;) {
    const wasFresh = runtime.fresh;
    try {
      return parse(runtime, grammar, text, read);
    } catch (error) {
      if (error instanceof OverBudget) throw error;
      // A trap leaves the heap in an unknown state.
      runtime.reset();
      // Other grammars may have held the missing memory, and the answer must not depend on earlier parses.
      if (wasFresh) throw new OverBudget(`stopped the parser, which has ${MAX_HEAP_MIB} MiB`, { cause: error });
    }
  }
}

/** `Parser.init` keeps its one instance for good, so a reset rewinds that instance's memory and stack pointer. */
async function start(): Promise<Runtime> {
  const memory = new WebAssembly.Memory({ initial: 32 * PAGES_PER_MIB, maximum: MAX_HEAP_MIB * PAGES_PER_MIB });
  let stackPointer = { value: 0 };
  await Parser.init({
    wasmMemory: memory,
    // Running out of memory is a refusal, not something to log.
    printErr: () => {},
    instantiateWasm(
      imports: WebAssembly.Imports,
      done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
    ): void {
      stackPointer = imports.env?.__stack_pointer as WebAssembly.Global;
      done(new WebAssembly.Instance(runtimeWasm, imports), runtimeWasm);
    },
  });
  const snapshot = new Uint8Array(memory.buffer).slice(0, SNAPSHOT_BYTES);
  const stackTop = stackPointer.value;
  const runtime: Runtime = {
    grammars: new Map(),
    fresh: true,
    reset(): void {
      new Uint8Array(memory.buffer).fill(0).set(snapshot);
      stackPointer.value = stackTop;
      runtime.grammars.clear();
      runtime.fresh = true;
    },
  };
  return runtime;
}

function parse<T>(runtime: Runtime, grammar: WebAssembly.Module, text: string, read: TreeReader<T>): T {
  runtime.fresh = false;
  const language = runtime.grammars.get(grammar) ?? Language.loadSync(grammar);
  runtime.grammars.set(grammar, language);
  let steps = 0;
  let reads = 0;
  let parsing = true;
  // Steps do not count a lexer that scans the same text again and again; reads do.
  const input: ParseCallback = (index) =>
    parsing && exceeds("reads of the text", ++reads) ? "" : chunkAt(text, index);
  const parser = new Parser();
  let tree: Tree | null = null;
  try {
    tree = parser
      .setLanguage(language)
      .parse(input, null, { progressCallback: () => exceeds("parser steps", ++steps) });
    checkBudget("parser steps", steps);
    checkBudget("reads of the text", reads);
    if (!tree) throw new Error("tree-sitter returned no tree");
    reads = 0;
    const syntaxErrorAt = firstErrorAt(parser, tree, input, text);
    // The tree fetches every node's text through `input` too.
    parsing = false;
    return read(tree, syntaxErrorAt);
  } finally {
    // Even after a trap: left alone, their finalizers would later free memory that a new parse owns.
    try {
      tree?.delete();
    } finally {
      parser.delete();
    }
  }
}

/** Never splits a surrogate pair, which the lexer would take for an error. */
function chunkAt(text: string, index: number): string {
  const end = index + CHUNK_UNITS;
  return text.slice(index, (text.codePointAt(end - 1) ?? 0) > 0xffff ? end + 1 : end);
}
