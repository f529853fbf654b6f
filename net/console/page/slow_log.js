// This node's slow log.
import {ask} from "./api.js";
import {make} from "./dom.js";
import {duration} from "./format.js";
import {live} from "./live.js";
import {spell} from "./names.js";
import {PAGE_ROWS, card, cell, head, listed, name, note, numberCell, pager, table, time} from "./widgets.js";

/** @import {Name} from "./names.js" */
/** @typedef {[number, number, number, Name[], Name, Name]} Entry As SLOWLOG GET has it. */

/**
 * Each has an element of its own, so that words written from right to left stay in their order.
 * @param {Name} word
 */
const wordOf = word =>
  make(
    "bdi",
    "",
    spell(word).replace(/^[^"].* .*/s, text => JSON.stringify(text)),
  );

/** @param {Entry} entry */
const entryRow = ([, seconds, microseconds, words, address, client]) => [
  cell(time(seconds * 1000)),
  numberCell(duration(microseconds / 1000)),
  cell(make("span", "name quoted", ...words.flatMap(word => [" ", wordOf(word)]).slice(1))),
  cell(address && name(address), client && make("div", "quiet", name(client))),
];

/** @param {import("./live.js").Visit} visit */
export function slowLogView(visit) {
  const {skip} = visit.route;
  return [
    card(
      head("Slow log"),
      note("Commands that held this node for longer than its setting slowlog-log-slower-than, newest first."),
      live(
        visit,
        "slow-log",
        signal => ask("slow-log", {skip, count: PAGE_ROWS + 1}, signal),
        /** @param {{entries: import("./api.js").Part<Entry[]>}} answer */
        ({entries}) => [
          ...listed(entries, {what: "slow commands", start: skip}, rows => [
            table(["time", "took", "command", "client"], rows.slice(0, PAGE_ROWS).map(entryRow), "records"),
          ]),
          pager("skip", entries),
        ],
      ),
    ),
  ];
}
