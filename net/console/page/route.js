// All of the page's state is in its URL's fragment, as in #view=board&board=daily&group=north.

/** @typedef {Record<string, string | undefined>} Route Names are in their spellings. */
/** @typedef {Record<string, string | number | undefined>} Changes An undefined value removes its key. */

/** @returns {Route} */
export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Changes} route */
export const hrefOf = route =>
  `#${new URLSearchParams(
    Object.entries(route).flatMap(([key, value]) =>
      value === undefined || value === "" ? [] : [[key, String(value)]],
    ),
  )}`;

/** @param {Changes} changes */
export const hrefWith = changes => hrefOf({...currentRoute(), ...changes});
