// A name is any bytes. The page handles each by its *spelling*, which is the name itself if that is
// plain text, and otherwise is in double quotes with \xNN escapes. People can read, copy and type it.

/** @typedef {string | {base64: string}} Name As the server gives it: text, if it is UTF-8. */

export const NAME_BYTES_MAX = 512;

// What cannot be seen, or told from a space. Beyond ASCII, joiners and variation selectors are ordinary text.
const UNSEEN = /(?! |(?<=\P{ASCII})[\p{Join_Control}\p{Variation_Selector}])[\p{Cc}\p{Cf}\p{Z}\p{DI}]/gu;
const QUOTED = /^"((?:[^"\\]|\\["\\]|\\x[0-9a-fA-F]{2})*)"$/;

/** @param {string} text */
const utf8 = text => [...new TextEncoder().encode(text)];

/** @param {number} byte */
const hex = byte => byte.toString(16).padStart(2, "0");

/** @param {number[]} bytes */
const escapes = bytes => bytes.map(byte => `\\x${hex(byte)}`).join("");

/** @param {Name} name */
export function spell(name) {
  const text = typeof name === "string" ? name : atob(name.base64);
  if (typeof name === "string" && !/^$|^[ "]| $/.test(text) && text.search(UNSEEN) < 0) return text;
  const inner = text.replace(/["\\]/g, "\\$&");
  return `"${
    typeof name === "string"
      ? inner.replace(UNSEEN, letter => escapes(utf8(letter)))
      : inner.replace(/[^ -~]/g, letter => escapes([letter.charCodeAt(0)]))
  }"`;
}

/**
 * Anything that is not well quoted stands for itself.
 * @param {string} spelling
 */
export function bytesOf(spelling) {
  const inner = QUOTED.exec(spelling)?.[1];
  if (inner === undefined) return utf8(spelling);
  return [...inner.matchAll(/\\x(..)|\\(.)|[^\\]+/g)].flatMap(([all, code, letter]) =>
    code ? [parseInt(code, 16)] : utf8(letter ?? all),
  );
}

/**
 * The name that was typed.
 * @param {string} spelling
 * @returns {Name}
 */
export function nameOf(spelling) {
  const bytes = Uint8Array.from(bytesOf(spelling));
  try {
    return new TextDecoder("utf-8", {fatal: true, ignoreBOM: true}).decode(bytes);
  } catch {
    return {base64: btoa([...bytes].map(byte => String.fromCharCode(byte)).join(""))};
  }
}

/** @param {string} spelling */
export const percentEncode = spelling =>
  bytesOf(spelling)
    .map(byte => `%${hex(byte)}`)
    .join("");

/**
 * Whether a search finds a name: any part of it, and in any case if both are text.
 * @param {Name} name
 * @param {string} spelling
 */
export function matches(name, spelling) {
  const part = nameOf(spelling);
  return typeof name === "string" && typeof part === "string"
    ? name.toUpperCase().includes(part.toUpperCase())
    : percentEncode(spell(name)).includes(percentEncode(spelling));
}
