// The first view: this node's traffic, and a glance at the data.
import {boardList} from "./boards.js";
import {couponList, kindList} from "./catalog.js";
import {FRESH_MS, linearScale, logScale, timeChart} from "./charts.js";
import {byId, draw, having, make, update} from "./dom.js";
import {count, duration, short, size} from "./format.js";
import {askFor, card, head, legend, note} from "./widgets.js";

/**
 * @typedef {object} NodeState As panels_node() gives it; or, without `version`, panels_state().
 * @property {string} state
 * @property {string} sentence
 * @property {boolean} [sharded]
 * @property {string} [shard]
 * @property {string} [version]
 * @property {Record<string, number> | null} [metrics]
 * @property {import("./charts.js").Sample[]} [samples]
 */

const THROUGHPUT = [
  ["reads", "cool", "reads"],
  ["writes", "hot", "writes"],
  ["refusals", "violet", "refused"],
];
const LATENCY = [
  ["read_p99", "cool", "read p99"],
  ["write_p50", "warm", "write median"],
  ["write_p99", "hot", "write p99"],
];

/**
 * @param {string} title
 * @param {string | null | undefined} figure
 * @param {string | null | undefined} detail
 */
const tile = (title, figure, detail) =>
  make(
    "div",
    "card",
    make("div", "quiet", title),
    make("div", "figure", figure ?? "–"),
    make("div", "quiet", detail ?? "\u00a0"),
  );

/** @param {NodeState} node */
function tiles({metrics, samples = []}) {
  const last = samples.at(-1);
  const now = metrics && last && last.age_ms < FRESH_MS ? last : null;
  return [
    tile(
      "Commands a second",
      now && count(Number(now.reads) + Number(now.writes)),
      now && `${count(Number(now.writes))} of them writes`,
    ),
    tile("Write, p99", now && duration(now.write_p99), now && `median ${duration(now.write_p50)}`),
    tile("Read, p99", now && duration(now.read_p99), "attached reads bypass it"),
    tile("Memory", metrics && size(metrics.used_bytes), metrics && `${size(metrics.available_bytes)} available`),
    tile("Connections", metrics && count(metrics.connections), metrics && `followers: ${metrics.followers}`),
    metrics && !metrics.leads
      ? tile("Behind the leader", duration(metrics.lag_ms), metrics.link_up ? "link up" : "link down")
      : tile("Timer lag", metrics && duration(metrics.timer_lag_ms), "deadlines and windows"),
  ];
}

/**
 * Does nothing unless the overview is shown.
 * @param {NodeState} node
 */
export function showTraffic(node) {
  if (!document.getElementById("tiles")) return;
  const {samples = []} = node;
  const [throughput, latency] = [byId("throughput"), byId("latency")];
  update(byId("tiles"), tiles(node));
  update(throughput, timeChart(throughput.getBoundingClientRect(), samples, THROUGHPUT, short, linearScale));
  update(latency, timeChart(latency.getBoundingClientRect(), samples, LATENCY, duration, logScale));
  byId("scope").hidden = !node.sharded;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string[][]} series
 */
const chartCard = (id, title, series) =>
  card(
    head(title, legend(series.map(([, tone, words]) => [tone, words]))),
    draw("svg", {id, role: "img", "aria-label": `${title}, over time`}),
  );

/** @param {import("./live.js").Visit} visit */
export function overview(visit) {
  const glance = {...visit, route: {}};
  return [
    having(make("div", "tiles"), {id: "tiles"}),
    make(
      "div",
      "pair",
      chartCard("throughput", "Commands a second", THROUGHPUT),
      chartCard("latency", "Latency in the server", LATENCY),
    ),
    having(note("The figures above are this node's. All that follows is the whole cluster's."), {
      id: "scope",
      hidden: "",
    }),
    make(
      "div",
      "pair",
      card(head("Leaderboards"), boardList(glance, 4)),
      card(
        head("Coupon stock"),
        couponList(glance, 8),
        make("div", "further", head("Open todos")),
        kindList(glance, 8),
      ),
    ),
    card(head("One user's todos and wallet", askFor("user", "User's name", "Look up", {view: "user"}))),
  ];
}
