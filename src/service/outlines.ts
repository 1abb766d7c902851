import { LRUCache } from "lru-cache";
import { LIMITS } from "../core/limits.ts";
import type { Outline } from "../core/symbols/symbols.ts";
import { utf8Length } from "../core/text/offsets.ts";
import { discover, ENGINE_VERSION, languageOf } from "../discovery/discover.ts";
import type { Caller } from "./caller.ts";

export interface Source {
  path: string;
  contentType: string;
  text: string;
  hash: string;
}

export type Outliner = (source: Source) => Promise<Outline>;

const BYTES_PER_SYMBOL = 500;

const outlines = new LRUCache<string, Outline>({
  maxSize: 8 * 1024 * 1024,
  sizeCalculation: (outline) => BYTES_PER_SYMBOL * (1 + (outline.ok ? outline.symbols.length : 0)),
});

/** Parses for one call, within its limit. Cached outlines count too, so that every isolate answers alike. */
export function outliner(caller: Caller): Outliner {
  const counted = new Set<string>();
  let bytesLeft: number = LIMITS.parsedBytesPerCall;
  return async ({ path, contentType, text, hash }) => {
    const language = languageOf(path, contentType);
    const bytes = utf8Length(text);
    if (language === undefined || bytes > LIMITS.parsedBytesPerFile) return discover(text, language);

    const key = `${caller.key.tenant_id} ${hash} ${language} ${ENGINE_VERSION}`;
    if (!counted.has(key)) {
      if (bytes > bytesLeft) {
        const detail = `One call may parse ${LIMITS.parsedBytesPerCall} bytes. Name this file in a call of its own.`;
        return { ok: false, code: "FILE_TOO_LARGE", detail };
      }
      counted.add(key);
      bytesLeft -= bytes;
    }
    let outline = outlines.get(key);
    if (!outline) {
      caller.usage.parses++;
      // Cloned, because a name sliced from the text would keep all of the text alive.
      outline = structuredClone(await discover(text, language, caller.key.tenant_id));
      outlines.set(key, outline);
    }
    return outline;
  };
}

export function sourceOf(target: { placement: { path: string } } & Omit<Source, "path">): Source {
  return { path: target.placement.path, contentType: target.contentType, text: target.text, hash: target.hash };
}
