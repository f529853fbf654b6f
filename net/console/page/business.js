// Gates, claims and records. It reads /metrics, so it shows just what Prometheus is given.
import {checkSize, fetchText} from "./api.js";
import {make} from "./dom.js";
import {count, duration, short} from "./format.js";
import {live} from "./live.js";
import {matches, nameOf, spell} from "./names.js";
import {
  PAGE_ROWS,
  askFor,
  card,
  cell,
  countCell,
  head,
  listed,
  name,
  note,
  numberCell,
  pager,
  table,
  unread,
} from "./widgets.js";

/** @import {Name} from "./names.js" */
/**
 * A kind, coupon or board. Each outcome of claims is a figure too.
 * @typedef {{name: Name, figures: Record<string, number>}} Subject
 */
/** @typedef {{node: Record<string, number>, subjects: Record<string, Map<string, Subject>>}} Scrape */
/** @typedef {(figure: string) => HTMLTableCellElement} RateCell */

const RATE_SCRAPES = 10;
const RATE_SECONDS_MIN = 3; // the counts may be a second old
const SERIES = /^hotshelf_(\w+)(?:\{(kind|coupon|board)="((?:[^"\\]|\\.)*)"(?:,outcome="(\w+)")?\})? (\S+)$/;

/**
 * @param {string} label
 * @returns {Name}
 */
function nameIn(label) {
  const text = label.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter));
  return text.startsWith("base64:") ? nameOf(spell({base64: text.slice("base64:".length)})) : text;
}

/** @param {string} text */
function parse(text) {
  /** @type {Scrape} */
  const scrape = {node: {}, subjects: {kind: new Map(), coupon: new Map(), board: new Map()}};
  for (const line of text.split("\n")) {
    const [, metric, sort, label, outcome, value] = SERIES.exec(line) ?? [];
    if (metric && !sort) scrape.node[metric] = Number(value);
    if (!sort) continue;
    const subject = scrape.subjects[sort].get(label) ?? {name: nameIn(label), figures: {}};
    scrape.subjects[sort].set(label, subject);
    subject.figures[metric] = (subject.figures[metric] ?? 0) + Number(value);
    if (outcome) subject.figures[outcome] = Number(value);
  }
  return scrape;
}

/** @param {Record<string, number>} figures */
const refusalsText = figures =>
  Object.entries(figures)
    .filter(([word, number]) => /^([A-Z_]+|other)$/.test(word) && number > 0)
    .sort((a, b) => b[1] - a[1])
    .map(([word, number]) => `${word} ${count(number)}`)
    .join(", ") || "–";

/**
 * @type {{sort: string, title: string, total: string, headings: string[],
 *   cells: (figures: Record<string, number>, rate: RateCell) => HTMLTableCellElement[]}[]}
 */
const TABLES = [
  {
    sort: "kind",
    title: "Gates",
    total: "gates_checked_total",
    headings: ["checked/s", "blocked/s", "checked", "blocked", "share"],
    cells: ({gates_checked_total: checked, gates_blocked_total: blocked}, rate) => [
      rate("gates_checked_total"),
      rate("gates_blocked_total"),
      countCell(checked),
      countCell(blocked),
      numberCell(checked ? `${((100 * blocked) / checked).toFixed(1)}%` : "–"),
    ],
  },
  {
    sort: "coupon",
    title: "Claims",
    total: "coupon_claims_total",
    headings: ["refused", "claims/s", "granted/s", "claims", "granted"],
    cells: (figures, rate) => [
      cell(refusalsText(figures)),
      rate("coupon_claims_total"),
      rate("ok"),
      countCell(figures.coupon_claims_total),
      countCell(figures.ok),
    ],
  },
  {
    sort: "board",
    title: "Board records",
    total: "board_records_total",
    headings: ["records/s", "records", "late", "quiet for"],
    cells: (
      {board_records_total: records, board_late_records_total: late, board_last_record_age_seconds: age},
      rate,
    ) => [
      rate("board_records_total"),
      countCell(records),
      countCell(late),
      numberCell(duration(age === undefined ? null : age * 1000)),
    ],
  },
];

/**
 * @param {typeof TABLES[0]} layout
 * @param {Scrape} now
 * @param {Scrape} before
 * @param {import("./route.js").Route} route
 */
function section({sort, title, total, headings, cells}, now, before, {search, [sort]: skip}) {
  const seconds = now.node.uptime_seconds - before.node.uptime_seconds;
  const rows = [...now.subjects[sort]]
    .filter(([, each]) => total in each.figures && matches(each.name, search ?? ""))
    .sort(([, a], [, b]) => b.figures[total] - a.figures[total])
    .slice(Number(skip ?? 0));
  return make(
    "div",
    `further ${sort}-metrics`,
    make("h3", "", title),
    ...listed(rows, {what: `counted ${sort}s`, search, start: skip}, () => [
      table(
        [sort, ...headings],
        rows.slice(0, PAGE_ROWS).map(([label, each]) => [
          cell(name(each.name)),
          ...cells(each.figures, figure => {
            const rise = each.figures[figure] - (before.subjects[sort].get(label)?.figures[figure] ?? NaN);
            return numberCell(seconds >= RATE_SECONDS_MIN && rise >= 0 ? short(rise / seconds) : "–");
          }),
        ]),
        "records",
      ),
    ]),
    pager(sort, rows),
  );
}

/** @param {import("./live.js").Visit} visit */
export function businessView(visit) {
  /** @type {Scrape[]} */
  let scrapes = [];
  /** @param {AbortSignal} signal */
  async function load(signal) {
    checkSize(visit.route.search ?? "");
    return parse(await fetchText("metrics", signal));
  }
  return [
    card(
      head(
        "Business metrics",
        askFor("search", "Any part of a name", "Search", {kind: undefined, coupon: undefined, board: undefined}),
      ),
      note(
        "This node's counts since it started, and its rates over about ten seconds. ",
        "Gates that attached processes run are not counted.",
      ),
      live(
        visit,
        "business",
        load,
        /** @param {Scrape} now */ now => {
          if (!now.node.scrape_complete) return [unread("the node is not running, or may not show its data")];
          scrapes = [
            ...scrapes.filter(each => each.node.uptime_seconds < now.node.uptime_seconds).slice(-RATE_SCRAPES),
            now,
          ];
          return TABLES.map(layout => section(layout, now, scrapes[0], visit.route));
        },
      ),
    ),
  ];
}
