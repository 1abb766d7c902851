import type { Grammar } from "../code/grammar.ts";
import { bash } from "../code/languages/bash.ts";
import { c, cpp } from "../code/languages/c.ts";
import { csharp } from "../code/languages/csharp.ts";
import { go } from "../code/languages/go.ts";
import { java } from "../code/languages/java.ts";
import { javascript, tsx, typescript } from "../code/languages/javascript.ts";
import { php } from "../code/languages/php.ts";
import { python } from "../code/languages/python.ts";
import { ruby } from "../code/languages/ruby.ts";
import { rust } from "../code/languages/rust.ts";
import { bashNames } from "./languages/bash.ts";
import { cNames } from "./languages/c.ts";
import { csharpNames } from "./languages/csharp.ts";
import type { Dialect } from "./languages/dialect.ts";
import { goNames } from "./languages/go.ts";
import { javaNames } from "./languages/java.ts";
import { javascriptNames } from "./languages/javascript.ts";
import { phpNames } from "./languages/php.ts";
import { pythonNames } from "./languages/python.ts";
import { rubyNames } from "./languages/ruby.ts";
import { rustNames } from "./languages/rust.ts";

/** By language. */
export const DIALECTS: Record<string, { family: string; grammar: Grammar; dialect: Dialect }> = {
  python: { family: "python", grammar: python, dialect: pythonNames },
  javascript: { family: "javascript", grammar: javascript, dialect: javascriptNames },
  typescript: { family: "javascript", grammar: typescript, dialect: javascriptNames },
  tsx: { family: "javascript", grammar: tsx, dialect: javascriptNames },
  go: { family: "go", grammar: go, dialect: goNames },
  rust: { family: "rust", grammar: rust, dialect: rustNames },
  java: { family: "java", grammar: java, dialect: javaNames },
  c: { family: "c", grammar: c, dialect: cNames },
  cpp: { family: "c", grammar: cpp, dialect: cNames },
  csharp: { family: "csharp", grammar: csharp, dialect: csharpNames },
  ruby: { family: "ruby", grammar: ruby, dialect: rubyNames },
  php: { family: "php", grammar: php, dialect: phpNames },
  bash: { family: "bash", grammar: bash, dialect: bashNames },
};
