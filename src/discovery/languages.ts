import { bash } from "./code/languages/bash.ts";
import { c, cpp } from "./code/languages/c.ts";
import { csharp } from "./code/languages/csharp.ts";
import { go } from "./code/languages/go.ts";
import { java } from "./code/languages/java.ts";
import { javascript, tsx, typescript } from "./code/languages/javascript.ts";
import { php } from "./code/languages/php.ts";
import { python } from "./code/languages/python.ts";
import { ruby } from "./code/languages/ruby.ts";
import { rust } from "./code/languages/rust.ts";
import { codeScanner } from "./code/scan.ts";
import { scanJson, scanJsonc } from "./data/json.ts";
import { scanMarkdown } from "./data/markdown.ts";
import { scanToml } from "./data/toml.ts";
import { scanYaml } from "./data/yaml.ts";
import type { Findings } from "./parsing/findings.ts";
import type { Input } from "./parsing/kept-trees.ts";

interface Language {
  name: string;
  extensions: string[];
  /** Media subtypes other than its name, without `x-`. */
  subtypes?: string[];
  scan: (input: Input) => Findings | Promise<Findings>;
}

export const LANGUAGES: Language[] = [
  {
    name: "python",
    extensions: ["py", "pyi", "pyw"],
    subtypes: ["python3", "script.python"],
    scan: codeScanner(python),
  },
  {
    name: "javascript",
    extensions: ["js", "mjs", "cjs", "jsx"],
    subtypes: ["ecmascript", "jsx"],
    scan: codeScanner(javascript),
  },
  { name: "typescript", extensions: ["ts", "mts", "cts"], scan: codeScanner(typescript) },
  { name: "tsx", extensions: ["tsx"], scan: codeScanner(tsx) },
  { name: "go", extensions: ["go"], subtypes: ["golang"], scan: codeScanner(go) },
  { name: "rust", extensions: ["rs"], subtypes: ["rustsrc"], scan: codeScanner(rust) },
  { name: "java", extensions: ["java"], subtypes: ["java-source"], scan: codeScanner(java) },
  { name: "c", extensions: ["c"], subtypes: ["csrc"], scan: codeScanner(c) },
  {
    name: "cpp",
    extensions: ["cpp", "cc", "cxx", "c++", "hpp", "hh", "hxx", "h++", "h", "ipp", "tpp", "inl"],
    subtypes: ["c++", "c++src", "c++hdr", "chdr"],
    // A `.h` file may be either. C++ goes first because the C grammar takes a class for a function.
    scan: codeScanner(cpp, c),
  },
  { name: "csharp", extensions: ["cs", "csx"], scan: codeScanner(csharp) },
  { name: "ruby", extensions: ["rb", "rake", "gemspec", "ru"], scan: codeScanner(ruby) },
  { name: "php", extensions: ["php", "phtml"], subtypes: ["httpd-php"], scan: codeScanner(php) },
  { name: "bash", extensions: ["sh", "bash"], subtypes: ["sh", "shellscript"], scan: codeScanner(bash) },
  { name: "json", extensions: ["json", "geojson", "jsonld", "webmanifest"], scan: scanJson },
  { name: "jsonc", extensions: ["jsonc"], scan: scanJsonc },
  { name: "yaml", extensions: ["yaml", "yml"], scan: scanYaml },
  { name: "toml", extensions: ["toml"], scan: scanToml },
  { name: "markdown", extensions: ["md", "markdown", "mdown", "mkd"], scan: scanMarkdown },
];
