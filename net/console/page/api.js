// Requests to the console, and the login that they carry.
import {NAME_BYTES_MAX, bytesOf, percentEncode, spell} from "./names.js";

/**
 * As panel_parts.h has it: false without the right to it, and null if there is no such thing.
 * @template T
 * @typedef {T | false | null | {unread: string}} Part
 */
/** @typedef {import("./route.js").Changes} Query */

const ANSWER_WAIT_MS = 20000;

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} why
   */
  constructor(status, why) {
    super(why.trim());
    this.status = status;
  }
}

/**
 * @template T
 * @param {Part<T> | undefined} part
 * @returns {part is T}
 */
export const isRead = part =>
  part !== false && part !== null && part !== undefined && !(typeof part === "object" && "unread" in part);

/**
 * Throws a Refusal unless the answer is 200.
 * @param {string} url
 * @param {AbortSignal} signal
 */
export async function fetchText(url, signal, waitMs = ANSWER_WAIT_MS) {
  const authorization = sessionStorage.getItem("authorization");
  const response = await fetch(url, {
    headers: authorization ? {authorization} : {},
    signal: AbortSignal.any([signal, AbortSignal.timeout(waitMs)]),
  });
  const body = await response.text();
  signal.throwIfAborted();
  if (!response.ok) throw new Refusal(response.status, body);
  return body;
}

/**
 * Throws a Refusal if it is longer than any name.
 * @param {string} spelling
 */
export function checkSize(spelling) {
  const size = bytesOf(spelling).length;
  if (size > NAME_BYTES_MAX)
    throw new Refusal(400, `that is too long: it has ${size} bytes, and a name has at most ${NAME_BYTES_MAX}`);
}

/**
 * @param {string} panel
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function ask(panel, query, signal) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      checkSize(String(value));
      return `${key}=${percentEncode(String(value))}`;
    });
  return JSON.parse(await fetchText(`page/${panel}?${pairs.join("&")}`, signal));
}

/**
 * Goes on through a list, of which each request searches only so much, until it has `count` rows or
 * the list ends. The answer's `requests` says how many that took.
 * @param {string} panel
 * @param {string} part
 * @param {Query & {count: number}} query
 * @param {AbortSignal} signal
 * @param {"from" | "after"} cursor the key that says where to go on
 * @returns {Promise<any>}
 */
export async function search(panel, part, query, signal, cursor = "from") {
  const rows = [];
  for (let requests = 1, start = query[cursor]; ; requests++) {
    const answer = await ask(panel, {...query, [cursor]: start, count: query.count - rows.length}, signal);
    if (!isRead(answer[part])) return answer;
    rows.push(...answer[part]);
    if (answer.next === undefined || rows.length >= query.count) return {[part]: rows, next: answer.next, requests};
    start = cursor === "from" ? spell(answer.next) : answer.next;
  }
}
