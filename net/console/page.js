"use strict";
// Users' text enters the page only as text nodes and titles, through make().
/* global shardTable, unheardShards */

const SHOWN = {boards: 4, coupons: 12, kinds: 12, userRows: 200}; // as in panels.c
const FRESH_MS = 3000;
const ANSWER_WAIT_MS = 20000;
const byId = id => document.getElementById(id);
/** @param {string} id */
const field = id => /** @type {HTMLInputElement} */ (byId(id));
/** @type {[number, string][]} */
const UNITS = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1000, "s"]];

function make(tag, classes, ...children) {
  const node = document.createElement(tag);
  node.className = classes;
  node.append(...children);
  return node;
}

function draw(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const text = value => value === null ? "–" : value.base64 ? `base64:${value.base64}` : String(value);
const count = number => Math.round(number).toLocaleString("en");
const short = number => number.toLocaleString("en", {notation: "compact", maximumSignificantDigits: 3});
const round = number => String(Number(number.toPrecision(2)));
const time = ms => ms === null ? "–" : new Date(ms).toLocaleString("sv-SE");
const size = bytes => bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;

function duration(ms) {
  if (ms === null) return "–";
  if (ms > 0 && ms < 1) return `${round(ms * 1000)} µs`;
  const [unit, name] = UNITS.find(([least]) => ms >= least) ?? [1, "ms"];
  return `${round(ms / unit)} ${name}`;
}

const note = words => make("p", "quiet", words);
const pill = (words, tone = "") => make("span", `pill ${tone}`, words);
const cell = (...children) => make("td", "", ...children);
const numberCell = (...children) => make("td", "number", ...children);
const nameCell = name => Object.assign(make("td", "name", text(name)), {title: text(name)});
const table = rows => make("table", "", ...rows.map(cells => make("tr", "", ...cells)));

function bar(whole, ...parts) {
  return make("div", "bar", ...parts.map(([tone, amount]) => {
    const part = make("i", tone);
    part.style.width = `${whole ? 100 * amount / whole : 0}%`;
    return part;
  }));
}

// What stands in for a part of a panel, as panels.h has them. Null if the part is there.
function absence(part, none) {
  if (part === false) return note("Your token has no right to this.");
  if (part === null) return note(none);
  return part.unread ? make("p", "bad", `Cannot be read just now: ${part.unread}`) : null;
}

// The server sends one item more than is shown, if there are more.
function listing(items, shown, none, more, render) {
  const absent = absence(items?.length === 0 ? null : items, none);
  return absent ? [absent] : [...render(items.slice(0, shown)), ...items.length > shown ? [note(more)] : []];
}

// A scale gives its three ticks, and where a value lies between the first and the last.
function linearScale(values, recent) {
  const [highest = 0, , third = highest] = values.sort((a, b) => b - a);
  const top = Math.max(highest > 4 * third ? third : highest, ...recent, 10); // an old spike would flatten the rest
  const power = 10 ** Math.floor(Math.log10(top));
  const most = [1, 2, 3, 4, 6, 8, 10].find(step => step * power >= top) * power;
  return {ticks: [0, most / 2, most], share: value => Math.min(value / most, 1), peak: highest > most && highest};
}

function logScale(values) {
  const low = Math.floor(Math.log10(Math.min(0.1, ...values)));
  const step = Math.ceil((Math.log10(Math.max(1, ...values)) - low) / 2);
  return {ticks: [0, 1, 2].map(i => 10 ** (low + i * step)), share: value => (Math.log10(value) - low) / 2 / step};
}

function chart(id, samples, series, label, scaleOf) {
  const svg = byId(id);
  const {width, height} = svg.getBoundingClientRect();
  const [left, right, top, bottom] = [52, width - 4, 8, height - 20];
  const span = Math.min(Math.max(Math.ceil((samples[0]?.age_ms ?? 0) / 6e4), 1), 5) * 6e4;
  const shown = samples.filter(sample => sample.age_ms <= span);
  const valuesOf = some => some.flatMap(sample => series.map(([key]) => sample[key])).filter(Boolean);
  const scale = scaleOf(valuesOf(shown), valuesOf(shown.slice(-10)));
  const x = age => right - (right - left) * age / span;
  const y = value => bottom - (bottom - top) * scale.share(value);
  const line = key => shown.map((sample, i) => {
    if (sample[key] === null) return "";
    const joins = i > 0 && shown[i - 1][key] !== null && shown[i - 1].age_ms - sample.age_ms < FRESH_MS;
    return `${joins ? "L" : "M"}${x(sample.age_ms).toFixed(1)} ${y(sample[key]).toFixed(1)}h0`;
  }).join("");
  svg.replaceChildren(
    ...scale.ticks.flatMap(value => [
      draw("line", {x1: left, x2: right, y1: y(value), y2: y(value)}),
      draw("text", {x: left - 8, y: y(value) + 4, "text-anchor": "end"}, value ? label(value) : "0")]),
    draw("text", {x: left, y: height - 3}, `${span / 6e4} min ago`),
    draw("text", {x: (left + right) / 2, y: height - 3, "text-anchor": "middle"}, scale.peak ? `peak ${label(scale.peak)}` : ""),
    draw("text", {x: right, y: height - 3, "text-anchor": "end"}, "now"),
    ...series.map(([key, , tone]) => draw("path", {class: tone, "data-series": key, d: line(key)})));
  byId(`${id}-legend`).replaceChildren(...series.map(([, name, tone]) => make("span", tone, name)));
}

function showTiles({metrics, samples}) {
  const last = samples.at(-1);
  const now = metrics && last?.age_ms < FRESH_MS ? last : null;
  const tile = (title, figure, detail) =>
    make("div", "card", make("div", "quiet", title), make("div", "figure", figure ?? "–"), make("div", "quiet", detail ?? ""));
  byId("tiles").replaceChildren(
    tile("Commands a second", now && count(now.reads + now.writes), now && `${count(now.writes)} of them writes`),
    tile("Write, p99", now && duration(now.write_p99), now && `median ${duration(now.write_p50)}`),
    tile("Read, p99", now && duration(now.read_p99), "attached reads bypass it"),
    tile("Memory", metrics && size(metrics.used_bytes),
      metrics && `of ${size(metrics.capacity_bytes)} for data; ${size(metrics.available_bytes)} available`),
    tile("Connections", metrics && count(metrics.connections), metrics && `followers: ${metrics.followers}`),
    metrics && !metrics.leads ? tile("Behind the leader", duration(metrics.lag_ms), metrics.link_up ? "link up" : "link down")
      : tile("Timer lag", metrics && duration(metrics.timer_lag_ms), "deadlines and windows"));
}

const ranking = rows => table(rows.map(([rank, member, score]) => [numberCell(rank), nameCell(member), numberCell(score ?? "–")]));

function boardPanel(board) {
  const facts = [`${count(board.members)} members`, board.current, board.frozen && "frozen"].filter(Boolean);
  return make("div", "", make("h3", "", text(board.board)), make("div", "quiet", facts.join(" · ")),
    absence(board.top, "It has been dropped.") ?? ranking(board.top));
}

function sortedSetPanel(key, {members, top}) {
  return absence(members, "") ?? absence(top, "") ?? (top.length === 0 ? note("There is no sorted set of that name.")
    : make("div", "", make("h3", "", key), make("div", "quiet", `sorted set · ${count(members)} members`),
      ranking(top.map(([member, score], i) => [i + 1, member, score]))));
}

function couponRow(coupon) {
  const unspent = coupon.issued - coupon.used - coupon.held;
  const stock = bar(coupon.stock, ["hot", coupon.used], ["warm", coupon.held], ["cool", unspent]);
  stock.title = `${count(coupon.used)} used, ${count(coupon.held)} held, ${count(unspent)} others issued`;
  const state = coupon.paused ? pill("paused", "bad") : coupon.left === 0 ? pill("sold out", "hot") : `${count(coupon.left)} left`;
  return [nameCell(coupon.coupon), make("td", "wide", stock), numberCell(state),
    numberCell(make("span", "quiet", `of ${count(coupon.stock)}`))];
}

const stockLegend = () =>
  make("div", "legend", make("span", "hot", "used"), make("span", "warm", "held"), make("span", "cool", "issued, not used"));

const levelPill = level => pill(level, {blocking: "bad", timed: "hot"}[level]);

function kindRow(kind, most) {
  return [nameCell(kind.kind), make("td", "wide", bar(most, ["violet", kind.open])), numberCell(count(kind.open)),
    numberCell(kind.paused || kind.all_paused ? pill("paused", "bad") : levelPill(kind.level))];
}

function showState(state, tone, problem) {
  Object.assign(byId("state"), {textContent: state, className: `pill ${tone}`});
  Object.assign(byId("problem"), {textContent: problem ?? "", hidden: !problem});
  document.body.classList.toggle("stale", Boolean(problem));
}

/** @param {string} words */
const sentence = words => words.trim().replace(/^./, letter => letter.toUpperCase()) + ".";

/**
 * Nothing that one token was shown stays in the page for the next.
 * @param {string} why
 */
function showLogin(why) {
  for (const id of ["about", "tiles", "throughput", "latency", "shards", "boards", "coupons", "unheard", "kinds", "found",
    "found-board", "found-set"]) byId(id).replaceChildren();
  lookUps.clear();
  showState("logged out", "");
  byId("why").textContent = why;
  byId("log-in").hidden = false;
  document.querySelector("main").hidden = byId("log-out").hidden = true;
}

function showNode(node) {
  const {metrics, samples = []} = node;
  byId("log-in").hidden = true;
  byId("log-out").hidden = !sessionStorage.authorization;
  byId("cluster").hidden = !node.sharded;
  document.querySelector("main").hidden = false;
  if (node.state !== "up") showState(node.state, "bad", sentence(node.sentence));
  else if (metrics.leads) showState(metrics.writable ? "leader" : "leader, not writable", metrics.writable ? "good" : "bad");
  else showState("follower", metrics.link_up ? "good" : "bad");
  byId("about").textContent =
    metrics ? `${node.shard && `of shard ${node.shard} · `}version ${node.version} · up ${duration(metrics.uptime_ms)}` : "";
  showTiles({metrics, samples});
  chart("throughput", samples, [["reads", "reads", "cool"], ["writes", "writes", "hot"], ["refusals", "refused", "violet"]], short, linearScale);
  chart("latency", samples, [["read_p99", "read p99", "cool"], ["write_p50", "write median", "warm"], ["write_p99", "write p99", "hot"]], duration, logScale);
}

function showShards(shards) {
  const unheard = Array.isArray(shards) ? unheardShards(shards) : [];
  Object.assign(byId("unheard"),
    {hidden: unheard.length === 0, textContent: `These counts may lack the latest claims on shard ${unheard.join(", ")}.`});
  return listing(shards, Infinity, "No shards.", "", shardTable);
}

// Each has a route, a part and an element of its name.
const LATER = "There are more: start at a later name.";
const LISTS = {
  shards: {render: showShards},
  boards: {from: "first-board", render: boards => listing(boards, SHOWN.boards, "No boards.", LATER, some => some.map(boardPanel))},
  coupons: {from: "first-coupon", render: coupons =>
    listing(coupons, SHOWN.coupons, "No coupons.", LATER, some => [table(some.map(couponRow)), stockLegend()])},
  kinds: {render: kinds => listing(kinds, SHOWN.kinds, "No kinds.", "The other kinds have no more than these.",
    some => [table(some.map(kind => kindRow(kind, some[0].open)))])},
};
const listsAwaited = new Set();

/** The latest look-up for each element, until it has been answered in full. */
const lookUps = new Map();

/**
 * @param {string} path
 * @param {Record<string, string>} query
 * @returns {Promise<any>} null if a login is wanted, or has changed since it asked
 */
async function ask(path, query) {
  const {authorization} = sessionStorage;
  const response = await fetch(`page/${path}?${new URLSearchParams(query)}`,
    {headers: authorization ? {authorization} : {}, signal: AbortSignal.timeout(path === "node" ? 5000 : ANSWER_WAIT_MS)});
  const body = await response.text();
  if (authorization !== sessionStorage.authorization) return null;
  if (response.ok) return JSON.parse(body);
  if (response.status !== 401) throw Object.assign(new Error(body), {status: response.status});
  sessionStorage.removeItem("authorization");
  if (authorization || byId("log-in").hidden) showLogin(sentence(body));
  return null;
}

async function refreshList(name) {
  if (listsAwaited.has(name)) return;
  listsAwaited.add(name);
  const {from, render} = LISTS[name];
  const panel = await ask(name, from ? {from: field(from).value} : {}).catch(error => ({[name]: {unread: error.message}}));
  listsAwaited.delete(name);
  if (panel) byId(name).replaceChildren(...render(panel[name]));
}

async function refresh() {
  try {
    const node = await ask("node", {});
    if (!node) return;
    showNode(node);
    if (node.version || node.sharded) {
      for (const name of Object.keys(LISTS)) if (name !== "shards" || node.sharded) refreshList(name);
    } else {
      for (const [name, {render}] of Object.entries(LISTS)) byId(name).replaceChildren(...render({unread: node.sentence}));
    }
  } catch (error) {
    showState("no answer", "bad", `The console does not answer: ${error.message}`);
  }
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, 1000);
}

byId("log-in").addEventListener("submit", event => {
  event.preventDefault();
  const [tenant, token] = ["tenant", "token"].map(id => field(id).value.trim());
  field("token").value = "";
  if (/[^!-~]/.test(tenant + token)) return showLogin("A tenant and a token have only ASCII characters, and no spaces.");
  sessionStorage.authorization = tenant ? `Basic ${btoa(`${tenant}:${token}`)}` : `Bearer ${token}`;
  refresh();
});

byId("log-out").addEventListener("click", () => {
  sessionStorage.removeItem("authorization");
  showLogin("You have logged out.");
});

function userPanel(title, items, headings, row) {
  return make("div", "", make("h3", "", title),
    ...listing(items, SHOWN.userRows, "None.", `Only the first ${SHOWN.userRows} are shown.`,
      some => [table([headings.map(heading => make("th", "", heading)), ...some.map(row)])]));
}

// It asks again while any part is out of reach, as during a failover.
async function lookUp(id, path, query, render) {
  lookUps.set(id, query);
  byId(id).replaceChildren(note("Looking…"));
  while (lookUps.get(id) === query) {
    const found = await ask(path, query).catch(error => error);
    if (!found || lookUps.get(id) !== query) return;
    const failed = found instanceof Error;
    byId(id).replaceChildren(...failed ? [absence({unread: found.message})] : render(found));
    if (found.status === 400 || !byId(id).querySelector("p.bad")) lookUps.delete(id);
    else await new Promise(resolve => setTimeout(resolve, 1000));
  }
}

byId("look-up").addEventListener("submit", event => {
  event.preventDefault();
  const statePill = state => pill(state, {open: "cool", ready: "good", held: "hot"}[state]);
  lookUp("found", "user", {user: field("user").value}, ({todos, grants}) => [
    userPanel("Todos", todos, ["kind", "ref", "level", "state", "due"], todo =>
      [nameCell(todo.kind), nameCell(todo.ref), cell(levelPill(todo.level)), cell(statePill(todo.state)), cell(time(todo.due))]),
    userPanel("Wallet", grants, ["grant", "coupon", "state", "order", "expires"], grant =>
      [cell(grant.id), nameCell(grant.coupon), cell(statePill(grant.state)), nameCell(grant.order), cell(time(grant.expires))])]);
});

byId("look-up-ranking").addEventListener("submit", event => {
  event.preventDefault();
  const name = field("ranking").value;
  lookUp("found-board", "board", {board: name}, ({board}) => [absence(board, "There is no board of that name.") ?? boardPanel(board)]);
  lookUp("found-set", "sorted-set", {key: name}, found => [sortedSetPanel(name, found)]);
});

keepFresh();
