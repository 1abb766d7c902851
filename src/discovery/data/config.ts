import type { Range } from "../../core/text/offsets.ts";
import { dottedPath, type Findings } from "../parsing/findings.ts";

/** A JSON, YAML or TOML value, cut down to what naming needs. */
export interface ConfigValue extends Range {
  /** The members of an object. */
  pairs?: ConfigPair[];
  /** The objects and arrays in an array, each with its index. */
  items?: [number, ConfigValue][];
  /** A string or number, as text. */
  scalar?: string;
  /** The dash before an item of a YAML list. */
  markerStart?: number;
}

export interface ConfigPair extends Range {
  /** Already escaped. */
  key: string;
  value?: ConfigValue;
}

export function escapeKey(key: string): string {
  // An escape in a quoted key can spell what no reply or record may hold.
  const storable = key.toWellFormed().replaceAll("\0", "\uFFFD");
  return storable === "" ? '""' : storable.replace(/[\\.[\]]/g, "\\$&");
}

/** Lists everything inside `value`, whose own path is `path`. */
export function addConfigSymbols(
  findings: Findings,
  value: ConfigValue,
  path: string | null,
  parent: string | null,
): void {
  for (const { key, start, end, value: inner } of value.pairs ?? []) {
    const name = dottedPath(path, key);
    findings.addSymbol({ name, kind: "config_block", parent, start, end });
    if (inner) addConfigSymbols(findings, inner, name, name);
  }
  if (!value.items) return;
  const labels = value.items.map(([, item]) => labelOf(item));
  const uses = new Map<string | undefined, number>();
  for (const label of labels) uses.set(label, (uses.get(label) ?? 0) + 1);
  for (const [at, [index, item]] of value.items.entries()) {
    const label = labels[at];
    const name = `${path ?? ""}[${label && uses.get(label) === 1 ? escapeKey(label) : index}]`;
    const { start, end, markerStart } = item;
    if (item.pairs) findings.addSymbol({ name, kind: "config_item", parent, start, end, markerStart });
    addConfigSymbols(findings, item, name, item.pairs ? name : parent);
  }
}

function labelOf({ pairs = [] }: ConfigValue): string | undefined {
  const scalars = pairs.filter(({ value }) => value?.scalar);
  const named = (wanted: string): ConfigPair | undefined => scalars.find(({ key }) => key === wanted);
  return (named("id") ?? named("name") ?? named("key") ?? scalars.find(({ key }) => key.endsWith("_id")))?.value
    ?.scalar;
}
