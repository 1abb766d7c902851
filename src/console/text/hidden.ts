import { codePointName } from "../../core/text/encoding.ts";

const INVISIBLE = String.raw`[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const ORDINARY = [
  String.raw`[\t\n]`,
  // Emoji and several scripts are spelled with joiners and selectors.
  String.raw`(?<=[^\p{ASCII}\p{C}])[\u200C\u200D\uFE0E\uFE0F]`,
  String.raw`(?<=[0-9#*])\uFE0F\u20E3`,
  String.raw`(?<=\p{Ideographic})\p{Variation_Selector}`,
  // Tag characters can hide any ASCII text, so only those that spell a real flag pass.
  String.raw`(?<=(?=\p{RGI_Emoji_Tag_Sequence})\u{1F3F4}[\u{E0061}-\u{E007A}]{0,5})[\u{E0061}-\u{E007F}]`,
].join("|");

/** A character that shows as nothing, or reorders its neighbours. Captured, so that `split` keeps it. */
export const HIDDEN = new RegExp(`((?=${INVISIBLE})(?!${ORDINARY}).)`, "gsv");

/** For places that take no markup, such as a title. */
export function withHiddenNamed(text: string): string {
  return text.replace(HIDDEN, (char) => `[${codePointName(char)}]`);
}

/** About how many bytes of page a text takes, since a hidden character becomes a whole element. */
export function pageWeight(text: string): number {
  return text.length + 48 * (text.match(HIDDEN)?.length ?? 0);
}
