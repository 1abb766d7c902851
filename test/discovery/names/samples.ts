// §definition, ¶import, °use that nothing in the file binds, ‹comment or string›. Any other name is some other use.

export const SAMPLES: Record<string, string> = {
  python: `import ¶os.¶path, ¶a as ¶b
from .¶m import ¶c, ¶d as ¶e
‹# def hidden(): pass›
§X, (§y, *§z) = °f(key=os, other=°d)
class §A(°Base):
    §n: °int = 1
    def §run(§self, §p: °T = X, *§args, **§kw):
        self.§size = [i for §i in p if (§w := i)].count
        with °g() as §h, c as (§j, §k):
            °print(‹f"text ›{h!r‹:>›{w}}‹"›, °i, lambda §q: q)
        try: pass
        except °E as §err: raise err
        match p:
            case °Point(x=§px) | [§px, *§more]: return px, more
def §other():
    return °h, °run
`,
  typescript: `import ¶d, { ¶a, ¶b as ¶c, type ¶T } from ‹"./m"›;
import * as ¶ns from ‹"n"›;
export { ¶r } from ‹"./r"›;
const { ¶k, ¶l: ¶m } = °require(‹"m"›);
export function §f<§U>(§p: T, { §q = a, key: §s }: U, ...§rest: °V[]): string {
  for (const §i of p) { let §inner = i; var §hoisted = inner; }
  try {} catch (§e) { °log(e, ‹/regex/›); }
  return ‹\`text ›\${hoisted + °inner + °b}‹\`›; ‹// f()›
}
class §A extends °B { §x = 1; §run(§v) { return this.x + °run + { v, y: ns.z }; } }
interface §I { §n: number; §go(§w: I): void }
enum §E { §One, §Two = 2 }
type §M = { [§K in keyof I]: K };
`,
  javascript: `var ¶fs = °require(‹"fs"›);
°exports.§open = function §inner(§a, §b = a) { return inner(fs.read, °c); };
°res.§send = (§x) => <°View wide={x}>‹text ›{°y}<div /></View>;
°module.exports = { §go() {}, §n: 1, fs };
`,
  go: `package p
import (‹"fmt"›; ¶y ‹"x/yaml"›)
type §S[§T °any] struct { §A, §B T }
type §I interface { §Do(§n °int) }
const §C = ‹'c'›
func (§s *S[°T]) §Run(§a °int, §r ...°string) (§err °error) {
	§v, §ok := y.Load(‹\`raw\`›) ‹// hidden()›
	for §i, §e := range r { fmt.Println(i, e, v, ok) }
	switch §t := v.(type) { case I: t.Do(°i) }
	return °g(S{A: C}, s.B, °Run)
}
`,
  rust: `use crate::¶m::{self, ¶a, ¶b as ¶c};
‹/// hidden()
›pub struct §S<§T> { §x: T }
enum §E { §One(u8), §Two { §n: u8 } }
impl S<u8> { fn §new(§p: u8, (§q, §r): (u8, u8)) -> °Self { S { x: p } } }
fn §main() {
    let §v = a(|§k| k + °new, °b, m::z);
    if let °Some(§w) = v { °println!(‹"{{v}} {›w‹:?} {›°gone‹}"›, w.len()); }
    match v { E::Two { §n } if n > 0 => n, §other => °w };
    for §i in c { i.x; }
}
`,
  java: `package p;
import ¶a.¶b.¶C;
class §A<§T> extends °B {
  int §n = 1; ‹/* hidden() */›
  §A(T §t) {}
  void §run(°String §s, int... §more) {
    for (C §c : °all) { c.go(s, n, ‹"text"›); }
    try (C §r = °open()) { run(r); } catch (°E §e) { °log(e, °c, §x -> x, A::run); }
  }
  enum §K { §ONE }
}
`,
  c: `#include ‹<stdio.h>›
#define §TWICE(§x) (x + °base + ‹"text"›)
typedef struct §node { int §size, *§items; } §node_t;
enum §kind { §ONE };
int §count(node_t *§n, int (*§each)(int)) {
  int §total = 0; ‹// hidden()›
  for (int §i = 0; i < n->size; i++) total += each(i);
  return TWICE(total) + °i + ONE;
}
`,
  cpp: `namespace §app { class §W { int §n; void §draw(int §a); }; }
void app::W::§draw(int §a) { for (auto &§e : °all) e.go(a, °std::move(‹R"(text)"›)); }
`,
  csharp: `using ¶System.¶IO;
class §A : °B {
  int §n; int §P { get; }
  void §Run(int §a) { var §v = ‹$"text ›{a + n}‹"›; foreach (var §e in °All) e.Go(v, P, §x => x); }
}
`,
  ruby: `class §A < °B
  °attr_reader :§size
  def §run(§a, §b = 1, *§rest, §key: 2)
    §v = a.map { |§x| x + °y } ‹# hidden›
    °puts ‹"text ›#{v}‹"›, size, flag: °x
  end
end
`,
  php: `<?php
use ¶App\\¶Tool;
class §A extends °B {
  const §MAX = 1;
  private $§size;
  function §run($§a) { $§v = Tool::make($a); foreach ($v as $§e) °show("‹text ›$e", $°this->size); }
}
`,
  bash: `§greet() { §name=x; °echo ‹"hello ›$name‹"› plain; } ‹# hidden›
greet ‹'text'› $(°other)
`,
};
