import type { JSX } from "hono/jsx/jsx-runtime";
import { codePointName } from "../../core/text/encoding.ts";
import { headOf } from "../../core/text/offsets.ts";
import { counted } from "../text/format.ts";
import { HIDDEN } from "../text/hidden.ts";
import type { Row } from "../text/rows.ts";

/** Text with each hidden character shown by its name. The style sheet draws the name, so a copy has the character. */
export function Revealed({ text }: { text: string }): JSX.Element {
  const named = (char: string): JSX.Element => (
    <span class="escape" data-name={codePointName(char)}>
      {char}
    </span>
  );
  return <>{text.split(HIDDEN).map((piece, at) => (at % 2 ? named(piece) : piece))}</>;
}

/** Anything that a user wrote, cut to `max` code points. Its direction cannot spill into the page around it. */
export function Text({ value, max = 2000 }: { value: string; max?: number }): JSX.Element {
  const head = headOf(value, max);
  return (
    <bdi>
      <Revealed text={head === value ? value : `${head}…`} />
    </bdi>
  );
}

export function RowText({ row: { text, marks = [], skipped = [0, 0] } }: { row: Row }): JSX.Element {
  return (
    <td class="text">
      <Gap chars={skipped[0]} />
      {marks.map(({ start, end }, index) => (
        <>
          <Revealed text={text.slice(marks[index - 1]?.end, start)} />
          <mark>
            <Revealed text={text.slice(start, end)} />
          </mark>
        </>
      ))}
      <Revealed text={text.slice(marks.at(-1)?.end)} />
      <Gap chars={skipped[1]} />
      {/* A copy would leave out an empty cell. */}
      {text === "" && <br />}
    </td>
  );
}

function Gap({ chars }: { chars: number }): JSX.Element | null {
  return chars > 0 ? <span class="gap">{counted(chars, "unchanged character")}</span> : null;
}
