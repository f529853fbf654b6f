// Numbers and times as text.

/** @typedef {number | string} Integer It is text if a double would round it. */

/** @type {[number, string][]} */
const UNITS = [
  [864e5, "d"],
  [36e5, "h"],
  [6e4, "min"],
  [1000, "s"],
];

/** @param {Integer} number */
export const count = number => (typeof number === "string" ? BigInt(number) : Math.round(number)).toLocaleString("en");

/**
 * @param {Integer} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} number */
export const short = number => number.toLocaleString("en", {notation: "compact", maximumSignificantDigits: 3});

/** @param {number} number */
const round = number => String(Number(number.toPrecision(2)));

/** @param {number} bytes */
export const size = bytes =>
  bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return "–";
  if (ms > 0 && ms < 1) return `${round(ms * 1000)} µs`;
  const [unit, name] = UNITS.find(([least]) => ms >= least) ?? [1, "ms"];
  return `${round(ms / unit)} ${name}`;
}

/**
 * In the browser's zone, with its offset at that time.
 * @param {number} ms
 */
export function timeText(ms) {
  const zone =
    new Intl.DateTimeFormat("en", {timeZoneName: "longOffset"})
      .formatToParts(ms)
      .find(part => part.type === "timeZoneName")?.value ?? "";
  return `${new Date(ms).toLocaleString("sv-SE")} ${zone.replace("GMT", "UTC").replace("+00:00", "")}`;
}

/** @param {string} words */
export const sentence = words => words.trim().replace(/^./, letter => letter.toUpperCase()) + ".";
