// What the server knows of connectors: sources with their dead letters, and consumers with their lag.
import {ask, isRead} from "./api.js";
import {make} from "./dom.js";
import {count, counted} from "./format.js";
import {live} from "./live.js";
import {spell} from "./names.js";
import {hrefOf} from "./route.js";
import {
  PAGE_ROWS,
  askFor,
  card,
  cell,
  countCell,
  cursorPager,
  head,
  listed,
  name,
  note,
  numberCell,
  pager,
  pill,
  shown,
  table,
  time,
  typedName,
} from "./widgets.js";

/** @import {Part} from "./api.js" */
/** @import {Integer} from "./format.js" */
/** @import {Visit} from "./live.js" */
/** @import {Name} from "./names.js" */
/** @typedef {{missing?: {shard: string, unread: string}[]}} Gaps */
/** @typedef {{consumer: Name, shard: string, topic: string, tenant: Name | null, lag: Integer}} Consumer */
/**
 * @typedef {{id: Integer, partition: Name, offset: Integer, reason: Name, rejected: number, key: Name | null,
 *   value: Name | null, size: number}} Letter
 */

const LETTERS_SHOWN = 10;
const LETTER_BYTES_SHOWN = 1024; // as in feed_panels.c

/** @param {Gaps} answer */
const gaps = ({missing = []}) =>
  missing.map(({shard, unread}) => make("p", "bad", `Shard ${shard} is missing from this: ${unread}`));

/**
 * A lone node's rows have no shard.
 * @template {{shard: string}} Row
 * @param {string[]} headings
 * @param {Row[]} rows
 * @param {(row: Row) => HTMLTableCellElement[]} cellsOf
 */
const tableByShard = (headings, rows, cellsOf) =>
  table(
    [...headings, ...(rows[0].shard ? ["shard"] : [])],
    rows.slice(0, PAGE_ROWS).map(row => [...cellsOf(row), ...(row.shard ? [numberCell(row.shard)] : [])]),
  );

/** @param {Visit} visit */
function sourceList(visit) {
  const {search, skip} = visit.route;
  return live(
    visit,
    "sources",
    signal => ask("sources", {search, skip, count: PAGE_ROWS + 1}, signal),
    /** @param {Gaps & {sources: Part<{source: Name, shard: string, partitions: number, letters: number}[]>}} answer */
    answer => [
      ...gaps(answer),
      ...listed(answer.sources, {what: "sources", search, start: skip}, rows => [
        tableByShard(["source", "partitions", "dead letters"], rows, ({source, shard, partitions, letters}) => [
          cell(name(source, hrefOf({view: "source", source: spell(source), shard}))),
          countCell(partitions),
          numberCell(letters > 0 ? pill(count(letters), "bad") : "0"),
        ]),
      ]),
      pager("skip", answer.sources),
    ],
  );
}

/** @param {Visit} visit */
function consumerList(visit) {
  const {search, consumers: skip} = visit.route;
  return live(
    visit,
    "consumers",
    signal => ask("consumers", {search, skip, count: PAGE_ROWS + 1}, signal),
    /** @param {Gaps & {consumers: Part<Consumer[]>}} answer */
    answer => [
      ...gaps(answer),
      ...listed(answer.consumers, {what: "consumers", search, start: skip}, rows => [
        tableByShard(["consumer", "reads", "events behind"], rows, ({consumer, topic, tenant, lag}) => [
          cell(name(consumer), tenant && make("div", "quiet", "of tenant ", name(tenant))),
          cell(topic === "change" ? pill("mirror", "cool") : topic),
          countCell(lag),
        ]),
      ]),
      pager("consumers", answer.consumers),
    ],
  );
}

/** @param {Visit} visit */
export const connectorsView = visit => [
  card(
    head("Connectors", askFor("search", "Any part of a name", "Search", {skip: undefined, consumers: undefined})),
    note("This is what the server knows. How far a source is behind Kafka is in its connector's own metrics."),
  ),
  make(
    "div",
    "pair",
    card(head("Sources"), sourceList(visit)),
    card(head("Consumers and mirrors"), consumerList(visit)),
  ),
];

/** @param {Letter} letter */
const letterRow = letter => [
  cell(String(letter.id)),
  cell(time(letter.rejected)),
  cell(name(letter.partition)),
  cell(String(letter.offset)),
  cell(name(letter.reason)),
  cell(name(letter.key)),
  cell(name(letter.value), letter.size > LETTER_BYTES_SHOWN && note(`The start of ${counted(letter.size, "byte")}.`)),
];

/** @param {Visit} visit */
export function sourceView(visit) {
  const {source, shard, skip, after} = visit.route;
  if (!source) return connectorsView(visit);
  const none = "There is no source of that name.";
  return [
    card(
      head(make("span", "", "Dead letters of ", typedName(source), shard && " on shard ", shard && typedName(shard))),
      live(
        visit,
        "letters",
        signal => ask("letters", {source, shard, after, count: LETTERS_SHOWN + 1}, signal),
        /** @param {{letters: Part<Letter[]>}} answer */
        ({letters}) => [
          ...listed(letters, {what: "dead letters", start: after, none}, rows => [
            table(
              ["id", "rejected", "partition", "offset", "reason", "key", "value"],
              rows.slice(0, LETTERS_SHOWN).map(letterRow),
              "records",
            ),
          ]),
          cursorPager(
            ["after"],
            isRead(letters) && letters.length > LETTERS_SHOWN && {after: letters[LETTERS_SHOWN - 1].id},
          ),
        ],
      ),
    ),
    card(
      head("Offsets"),
      live(
        visit,
        "offsets",
        signal => ask("offsets", {source, shard, skip, count: PAGE_ROWS + 1}, signal),
        /** @param {{offsets: Part<[Name, Integer][]>}} answer */
        ({offsets}) => [
          ...shown(offsets, none, rows => [
            table(
              ["partition", "next offset"],
              rows
                .slice(0, PAGE_ROWS)
                .map(([partition, offset]) => [cell(name(partition)), numberCell(String(offset))]),
            ),
          ]),
          pager("skip", offsets),
        ],
      ),
    ),
  ];
}
