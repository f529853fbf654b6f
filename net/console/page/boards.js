// The list of boards, and one board with its periods, groups and members.
import {ask, isRead, search} from "./api.js";
import {rankChart} from "./charts.js";
import {make} from "./dom.js";
import {count, counted} from "./format.js";
import {live} from "./live.js";
import {nameOf, spell} from "./names.js";
import {hrefOf, hrefWith} from "./route.js";
import {
  PAGE_ROWS,
  askFor,
  button,
  card,
  cell,
  countCell,
  cursorPager,
  figure,
  head,
  listed,
  name,
  numberCell,
  pager,
  shown,
  table,
  typedName,
} from "./widgets.js";

/** @import {Part} from "./api.js" */
/** @import {Visit} from "./live.js" */
/** @import {Name} from "./names.js" */
/** @import {Route} from "./route.js" */
/** @typedef {{period: string | null, members: number}} Period */
/** @typedef {{zone: string, current: Period, frozen: Period & {whole: number} | null, ended: Period[]}} Periods */
/** @typedef {Record<string, string | null>} Metrics */
/** @typedef {[number, Name, string | null, Metrics?]} Row */
/** @typedef {{rank: number, score: string | null, total: number, group: Name | null}} Standing */
/** @typedef {Standing & {period: string | null}} Past */
/**
 * @typedef {{periods: Part<Periods>, top: Part<Row[]>, standing: Part<Standing & {metrics: Metrics}>,
 *   history: Part<Past[]>}} Lookup
 */
/** @typedef {{board: Name, periods: Part<Periods>, top: Part<Row[]>}} Glance */

const BOARDS_SHOWN = 12;
const NO_BOARD = "There is no board of that name.";
const NO_PERIOD = "The board keeps no such period.";

/**
 * Says which data a read with this period and group answers from, by the rules of BOARD.FREEZE.
 * @param {Periods} periods
 * @param {Route} route
 * @param {boolean} isTop whether the read is BOARD.TOP
 */
function describe({zone, current, frozen, ended}, {period, group}, isTop) {
  const isFrozen = frozen && !period && (frozen.whole || (isTop && !group));
  const read = isFrozen ? frozen : period ? [current, ...ended].find(each => each.period === period) : current;
  const label = period ?? read?.period;
  return [
    read && !group && (isFrozen && !frozen.whole ? `top ${count(read.members)}` : counted(read.members, "member")),
    label && `${label} ${zone}`,
    isFrozen ? "frozen" : frozen && "not the frozen copy",
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {number} rank */
export const rankCell = rank => make("td", rank <= 3 ? "number podium" : "number", count(rank));

/** @param {Glance} each */
function boardGlance({board, periods, top}) {
  const route = {view: "board", board: spell(board)};
  return make(
    "div",
    "",
    make("h3", "", name(board, hrefOf(route))),
    isRead(periods) && make("div", "quiet", describe(periods, {}, true)),
    ...shown(top, "It has been dropped.", rows => [
      rows.length > 0 &&
        table(
          [],
          rows.map(([rank, member, score]) => [
            rankCell(rank),
            cell(name(member, hrefOf({...route, member: spell(member)}))),
            numberCell(score ?? "–"),
          ]),
        ),
    ]),
  );
}

/**
 * @param {Visit} visit
 * @param {number} most
 */
export function boardList(visit, most) {
  const {view, search: text, from} = visit.route;
  return live(
    visit,
    "boards",
    signal => search("boards", "boards", {search: text, from, count: most + 1}, signal),
    /** @param {{boards: Part<Glance[]>}} answer */
    ({boards}) => {
      const next = isRead(boards) && boards[most];
      return [
        ...listed(boards, {what: "boards", search: text, start: from}, rows => [
          make("div", "boards", ...rows.slice(0, most).map(boardGlance)),
        ]),
        view
          ? cursorPager(["from"], next && {from: spell(next.board)})
          : next && make("div", "buttons", button("All boards", "#view=boards")),
      ];
    },
  );
}

/** @param {Visit} visit */
export const boardsView = visit => [
  card(
    head("Leaderboards", askFor("search", "Any part of a name", "Search", {from: undefined})),
    boardList(visit, BOARDS_SHOWN),
  ),
];

/**
 * @param {Periods} periods
 * @param {Route} route
 */
function periodButtons({current, frozen, ended}, {period: chosen, group}) {
  const hasCopy = frozen && (frozen.whole || !group);
  /** @type {(label: string, period?: string) => HTMLElement} */
  const choice = (label, period) =>
    button(label, hrefWith({period, skip: undefined, from: undefined}), period === chosen);
  if (current.period === null || !(hasCopy || chosen || ended.length > 0)) return null;
  return make(
    "div",
    "buttons",
    choice(hasCopy ? "Frozen" : "Current"),
    ...[...(hasCopy ? [current] : []), ...ended].map(({period}) => period !== null && choice(period, period)),
  );
}

/** @param {Visit} visit */
function ranking(visit) {
  const {board, period, group, skip, member: chosen} = visit.route;
  /** @param {Row[]} rows */
  function rowTable(rows) {
    const metrics = Object.keys(rows[0][3] ?? {});
    return [
      table(
        ["rank", "member", "score", ...metrics],
        rows.slice(0, PAGE_ROWS).map(([rank, member, score, values]) => {
          const cells = [
            rankCell(rank),
            cell(name(member, hrefWith({member: spell(member)}))),
            numberCell(score ?? "–"),
            ...metrics.map(metric => numberCell(values?.[metric] ?? "–")),
          ];
          if (chosen && spell(nameOf(chosen)) === spell(member)) for (const each of cells) each.classList.add("chosen");
          return cells;
        }),
      ),
    ];
  }
  return live(
    visit,
    "ranking",
    signal => ask("board", {board, period, group, skip, count: PAGE_ROWS + 1}, signal),
    /** @param {{periods: Part<Periods>, top: Part<Row[]>}} answer */
    ({periods, top}) =>
      shown(periods, NO_BOARD, known => [
        periodButtons(known, visit.route),
        top !== null &&
          make("p", "about", describe(known, visit.route, true), group && " · group ", group && typedName(group)),
        ...listed(top, {what: "members", start: skip, none: NO_PERIOD}, rowTable),
        pager("skip", top),
      ]),
  );
}

/** @param {Visit} visit */
function groupList(visit) {
  const {board, period, group, search: text, from} = visit.route;
  return live(
    visit,
    "groups",
    signal => search("groups", "groups", {board, period, search: text, from, count: PAGE_ROWS + 1}, signal),
    /** @param {{groups: Part<[Name, number][]>}} answer */
    ({groups}) => [
      ...listed(groups, {what: "groups", search: text, start: from, none: period ? NO_PERIOD : NO_BOARD}, rows => [
        table(
          ["group", "members"],
          rows
            .slice(0, PAGE_ROWS)
            .map(([each, members]) => [
              cell(name(each, hrefWith({group: spell(each), skip: undefined}))),
              countCell(members),
            ]),
        ),
      ]),
      cursorPager(["from"], isRead(groups) && groups.length > PAGE_ROWS && {from: spell(groups[PAGE_ROWS][0])}),
      group && make("div", "buttons", button("The whole board", hrefWith({group: undefined, skip: undefined}))),
    ],
  );
}

/** @param {Past[]} history newest first */
function trend(history) {
  if (history.length === 0 || history[0].period === null) return [];
  return [
    make("h3", "further", "By period, on the whole board"),
    history.length > 1 && rankChart(history.map(each => each.rank).reverse()),
    table(
      ["period", "rank", "of", "score"],
      history.map(each => [
        cell(each.period),
        countCell(each.rank),
        countCell(each.total),
        numberCell(each.score ?? "–"),
      ]),
    ),
  ];
}

/**
 * @param {Visit} visit
 * @param {string} member
 */
function memberPanel(visit, member) {
  const {board, period, group} = visit.route;
  const noMember = `There is no such member ${group ? "in this group" : "here"}.`;
  return live(
    visit,
    "member",
    signal => ask("member", {board, member, period, group}, signal),
    /** @param {Lookup} answer */
    ({periods, top, standing, history}) =>
      shown(periods, NO_BOARD, known => [
        make("h3", "", typedName(member)),
        top !== null && make("div", "quiet", describe(known, visit.route, false)),
        ...shown(standing, top === null ? NO_PERIOD : noMember, found => [
          make(
            "div",
            "figures",
            figure(group ? "rank in the group" : "rank", `${count(found.rank)} of ${count(found.total)}`),
            figure("score", found.score ?? "–"),
          ),
          table(
            [],
            [
              [cell("group"), cell(name(found.group))],
              ...Object.entries(found.metrics).map(([metric, value]) => [cell(name(metric)), cell(value ?? "–")]),
            ],
          ),
        ]),
        ...shown(history, "", trend),
      ]),
  );
}

/** @param {Visit} visit */
export function boardView(visit) {
  const {board, member} = visit.route;
  if (!board) return boardsView(visit);
  return [
    make(
      "div",
      "pair",
      card(
        head(
          typedName(board),
          askFor("period", "Period, such as 2026-12-25", "Show", {skip: undefined, from: undefined}),
        ),
        ranking(visit),
      ),
      card(
        head("One member", askFor("member", "Member's name", "Look up")),
        member && memberPanel(visit, member),
        make(
          "div",
          "further",
          head("Groups", askFor("search", "Any part of a group's name", "Search", {from: undefined})),
        ),
        groupList(visit),
      ),
    ),
  ];
}
