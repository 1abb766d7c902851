import type { JSX } from "hono/jsx/jsx-runtime";
import type { SymbolEntry } from "../../service/symbol-list.ts";
import { figure } from "../text/format.ts";
import { Text } from "./text.tsx";

const SYMBOLS_LISTED = 400;

interface Props {
  symbols: SymbolEntry[];
  /** A long outline is listed from the symbol of this index or, without one, from `firstLine` on. */
  from: number | undefined;
  firstLine: number;
  href: (line: number) => string;
  /** The address of this page, with the outline listed from another index. */
  listedFrom: (index: number) => string;
}

export function Outline({ symbols, from, firstLine, href, listedFrom }: Props): JSX.Element {
  const wanted = from ?? symbols.findLastIndex((symbol) => symbol.start_line < firstLine);
  const first = Math.max(0, Math.min(wanted, symbols.length - SYMBOLS_LISTED));
  const listed = symbols.slice(first, first + SYMBOLS_LISTED);
  const end = first + listed.length;
  return (
    <details class="card outline" open>
      <summary>Outline</summary>
      <ol>
        {listed.map(({ name, kind, parent, start_line }) => (
          <li>
            <a href={href(start_line)} class={parent === null ? undefined : "nested"}>
              <code>
                <Text value={name} max={60} />
              </code>
              <small>{kind.replace("_", " ")}</small>
            </a>
          </li>
        ))}
      </ol>
      {listed.length < symbols.length && (
        <p class="facts row spread">
          {first > 0 && <a href={listedFrom(Math.max(0, first - SYMBOLS_LISTED))}>Earlier</a>}
          {figure(first + 1)} to {figure(end)} of {figure(symbols.length)}
          {end < symbols.length && <a href={listedFrom(end)}>Later</a>}
        </p>
      )}
    </details>
  );
}
