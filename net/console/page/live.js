// Regions of the page that keep themselves up to date for as long as their view is shown.
import {Refusal} from "./api.js";
import {having, make, update} from "./dom.js";
import {sentence} from "./format.js";
import {note, unread} from "./widgets.js";

/** @import {Child} from "./dom.js" */
/**
 * One showing of a view. Its signal is aborted as soon as the URL or the login changes, so no late
 * answer can reach the page.
 * @typedef {{route: import("./route.js").Route, sharded: boolean, signal: AbortSignal}} Visit
 */

const REFRESH_MS = 1000;
const SLOW_REFRESH_MS = 5000;

/**
 * Waits, and goes on waiting while the tab is hidden.
 * @param {number} ms
 */
export async function pause(ms = REFRESH_MS) {
  await new Promise(resolve => setTimeout(resolve, ms));
  if (document.hidden)
    await new Promise(resolve => document.addEventListener("visibilitychange", resolve, {once: true}));
}

/**
 * What is costly is repeated less often: an answer that was slow, or a search that took many requests.
 * @template T
 * @param {Visit} visit
 * @param {string} id
 * @param {(signal: AbortSignal) => Promise<T & {requests?: number}>} load
 * @param {(answer: T) => Child[]} render
 */
export function live({signal}, id, load, render) {
  const region = having(make("div", "", note("Looking…")), {id, "aria-busy": "true"});
  async function refresh() {
    try {
      const began = performance.now();
      const answer = await load(signal);
      const restMs = Math.min(10 * (performance.now() - began), SLOW_REFRESH_MS);
      update(region, render(answer));
      return Math.max(restMs, REFRESH_MS * (answer.requests ?? 1));
    } catch (error) {
      const {message} = /** @type {Error} */ (error);
      const isFinal = error instanceof Refusal && error.status === 400;
      update(region, [isFinal ? make("p", "bad", sentence(message)) : unread(message)]);
      return isFinal ? 0 : REFRESH_MS;
    } finally {
      region.removeAttribute("aria-busy");
    }
  }
  (async () => {
    for (let ms; !signal.aborted && (ms = await refresh());) await pause(ms);
  })();
  return region;
}
