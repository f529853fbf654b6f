// The lists of coupons and of kinds of todo.
import {ask, isRead, search} from "./api.js";
import {having, make} from "./dom.js";
import {count} from "./format.js";
import {live} from "./live.js";
import {spell} from "./names.js";
import {unheardNote} from "./shards.js";
import {
  PAGE_ROWS,
  askFor,
  barCell,
  button,
  card,
  cell,
  countCell,
  cursorPager,
  head,
  legend,
  listed,
  name,
  numberCell,
  pager,
  pill,
  shown,
  table,
  time,
} from "./widgets.js";

/** @import {Part} from "./api.js" */
/** @import {Visit} from "./live.js" */
/** @import {Name} from "./names.js" */
/**
 * @typedef {Record<"stock" | "issued" | "left" | "held" | "used", import("./format.js").Integer>
 *   & {all_paused: number, start: number | null, end: number | null}} CouponInfo
 * @typedef {{coupon: Name, status: string, info: Part<CouponInfo>}} Coupon
 * @typedef {{kind: Name, level: string, blocks: string[] | null, onexpire: string}
 *   & Record<"open" | "paused" | "all_paused" | "gate_paused" | "all_gate_paused", number>} Kind
 */

/** @type {Record<string, [string, string]>} By the word that a claim would get. */
const REFUSALS = {
  NOPERM: ["given only", "cool"],
  PAUSED: ["paused", "bad"],
  NOT_STARTED: ["not started", ""],
  ENDED: ["ended", ""],
  SOLD_OUT: ["sold out", "hot"],
  DAY_SOLD_OUT: ["sold out today", "hot"],
};

/**
 * @param {Coupon} coupon
 * @param {boolean} isGlance
 */
function couponRow({coupon, status, info}, isGlance) {
  if (!isRead(info)) {
    return [
      cell(name(coupon)),
      having(cell(...shown(info, "It has been dropped.", () => [])), {colspan: isGlance ? 3 : 8}),
    ];
  }
  const [stock, issued, held, used] = [info.stock, info.issued, info.held, info.used].map(Number);
  const state = having(
    numberCell(
      status === "ok"
        ? `${count(info.left)} left`
        : status === "PAUSED" && info.all_paused
          ? pill("paused, checkout too", "bad")
          : pill(...REFUSALS[status]),
    ),
    {"data-status": status},
  );
  const bar = barCell(stock, ["hot", used], ["warm", held], ["cool", issued - used - held]);
  return isGlance
    ? [cell(name(coupon)), bar, state, numberCell(make("span", "quiet", `of ${count(info.stock)}`))]
    : [
        cell(name(coupon)),
        state,
        bar,
        ...[info.stock, info.issued, info.held, info.used].map(countCell),
        cell(time(info.start)),
        cell(time(info.end)),
      ];
}

/**
 * @param {Visit} visit
 * @param {number} most
 */
export function couponList(visit, most) {
  const {view, search: text, from} = visit.route;
  const headings = view ? ["coupon", "a new claim", "share", "stock", "issued", "held", "used", "starts", "ends"] : [];
  return make(
    "div",
    "",
    live(
      visit,
      "coupons",
      signal => search("coupons", "coupons", {search: text, from, count: most + 1}, signal),
      /** @param {{coupons: Part<Coupon[]>}} answer */
      ({coupons}) => {
        const next = isRead(coupons) && coupons[most];
        return [
          ...listed(coupons, {what: "coupons", search: text, start: from}, rows => [
            table(
              headings,
              rows.slice(0, most).map(row => couponRow(row, !view)),
              view && "records",
            ),
            legend([
              ["hot", "used"],
              ["warm", "held"],
              ["cool", "issued, not used"],
            ]),
          ]),
          view
            ? cursorPager(["from"], next && {from: spell(next.coupon)})
            : next && make("div", "buttons", button("All coupons", "#view=coupons")),
        ];
      },
    ),
    unheardNote(visit),
  );
}

/** @param {Visit} visit */
export const couponsView = visit => [
  card(
    head("Coupons", askFor("search", "Any part of a name", "Search", {from: undefined})),
    couponList(visit, PAGE_ROWS),
  ),
];

/** @param {string[] | null} blocks */
export const actionsText = blocks => blocks?.join(", ") ?? "every action";

/** @param {Kind} kind */
function kindPill(kind) {
  if (kind.paused || kind.all_paused) return pill("paused", "warm");
  if (kind.gate_paused || kind.all_gate_paused) return pill("gates paused", "warm");
  return pill(kind.level, {blocking: "bad", timed: "hot"}[kind.level]);
}

/**
 * @param {Visit} visit
 * @param {number} most
 */
export function kindList(visit, most) {
  const {view, search: text, skip} = visit.route;
  return live(
    visit,
    "kinds",
    signal => ask("kinds", {search: text, skip, count: most + 1}, signal),
    /** @param {{kinds: Part<Kind[]>}} answer */
    ({kinds}) => [
      ...listed(kinds, {what: "kinds", search: text, start: skip}, rows => [
        table(
          view ? ["kind", "share", "open", "level", "at the deadline", "can block"] : [],
          rows
            .slice(0, most)
            .map(kind => [
              cell(name(kind.kind)),
              barCell(rows[0].open, ["violet", kind.open]),
              countCell(kind.open),
              numberCell(kindPill(kind)),
              ...(view ? [cell(kind.onexpire), cell(name(actionsText(kind.blocks)))] : []),
            ]),
          view && "records",
        ),
      ]),
      view
        ? pager("skip", kinds)
        : isRead(kinds) && kinds.length > most && make("div", "buttons", button("All kinds", "#view=todos")),
    ],
  );
}

/** @param {Visit} visit */
export const kindsView = visit => [
  card(
    head("Kinds of todo", askFor("search", "Any part of a name", "Search", {skip: undefined})),
    kindList(visit, PAGE_ROWS),
  ),
];
