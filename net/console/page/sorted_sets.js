// The list of sorted sets, and one set with its members.
import {ask, search} from "./api.js";
import {rankCell} from "./boards.js";
import {make} from "./dom.js";
import {count, counted} from "./format.js";
import {live} from "./live.js";
import {spell} from "./names.js";
import {hrefOf, hrefWith} from "./route.js";
import {
  PAGE_ROWS,
  askFor,
  card,
  cell,
  cursorPager,
  figure,
  head,
  listed,
  name,
  note,
  numberCell,
  pager,
  shown,
  table,
  typedName,
} from "./widgets.js";

/** @import {Part} from "./api.js" */
/** @import {Visit} from "./live.js" */
/** @import {Name} from "./names.js" */
/** @typedef {number | string} Score It is text if it is infinite. */

/** @param {Visit} visit */
export function sortedSetsView(visit) {
  const {search: text, after} = visit.route;
  return [
    card(
      head("Sorted sets", askFor("search", "Any part of a key", "Search", {after: undefined})),
      live(
        visit,
        "keys",
        signal => search("sorted-sets", "keys", {search: text, after, count: PAGE_ROWS}, signal, "after"),
        /** @param {{keys: Part<Name[]>, next?: number | string}} answer */
        ({keys, next}) => [
          ...listed(keys, {what: "sorted sets", search: text, start: after}, rows => [
            table(
              ["key, in no order"],
              [...new Map(rows.map(key => [spell(key), key]))].map(([spelling, key]) => [
                cell(name(key, hrefOf({view: "set", key: spelling}))),
              ]),
            ),
          ]),
          cursorPager(["after"], next !== undefined && {after: next}),
        ],
      ),
    ),
  ];
}

/** @param {Visit} visit */
export function sortedSetView(visit) {
  const {key, member, skip} = visit.route;
  if (!key) return sortedSetsView(visit);
  return [
    card(
      head(typedName(key), askFor("member", "Member's name", "Look up")),
      live(
        visit,
        "set",
        signal => ask("sorted-set", {key, member, skip, count: PAGE_ROWS + 1}, signal),
        /** @param {{members: Part<number>, top: Part<[Name, Score][]>, standing: Part<[number, Score]>}} answer */
        ({members, top, standing}) =>
          shown(members, "", total =>
            total === 0
              ? [note("There is no sorted set of that name.")]
              : [
                  member &&
                    make(
                      "div",
                      "standing",
                      make("h3", "", typedName(member)),
                      ...shown(standing, "There is no such member here.", ([rank, score]) => [
                        make(
                          "div",
                          "figures",
                          figure("rank", `${count(rank + 1)} of ${count(total)}`),
                          figure("score", String(score)),
                        ),
                      ]),
                    ),
                  note(`${counted(total, "member")}, from the highest score`),
                  ...listed(top, {what: "members", start: skip}, rows => [
                    table(
                      ["rank", "member", "score"],
                      rows
                        .slice(0, PAGE_ROWS)
                        .map(([each, score], i) => [
                          rankCell(Number(skip ?? 0) + i + 1),
                          cell(name(each, hrefWith({member: spell(each)}))),
                          numberCell(String(score)),
                        ]),
                    ),
                  ]),
                  pager("skip", top),
                ],
          ),
      ),
    ),
  ];
}
