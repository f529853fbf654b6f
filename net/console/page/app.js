// Logs in, follows the node's state, and shows the view that the URL names.
import {Refusal, fetchText} from "./api.js";
import {boardView, boardsView} from "./boards.js";
import {businessView} from "./business.js";
import {couponsView, kindsView} from "./catalog.js";
import {connectorsView, sourceView} from "./connectors.js";
import {byId, hasSelection, having, make, update} from "./dom.js";
import {duration, sentence} from "./format.js";
import {pause} from "./live.js";
import {overview, showTraffic} from "./overview.js";
import {currentRoute, hrefOf} from "./route.js";
import {shardsView} from "./shards.js";
import {slowLogView} from "./slow_log.js";
import {sortedSetView, sortedSetsView} from "./sorted_sets.js";
import {userView} from "./user.js";

/** @import {NodeState} from "./overview.js" */
/** @import {Visit} from "./live.js" */
/** @typedef {{key: string, title: string, render: (visit: Visit) => Node[], isDetail?: boolean}} View */

const NODE_WAIT_MS = 5000;

/** @type {View[]} A detail has no tab, and lies under the one of its title. */
const VIEWS = [
  {key: "", title: "Overview", render: overview},
  {key: "user", title: "User", render: userView},
  {key: "todos", title: "Todos", render: kindsView},
  {key: "boards", title: "Boards", render: boardsView},
  {key: "board", title: "Boards", render: boardView, isDetail: true},
  {key: "sets", title: "Sorted sets", render: sortedSetsView},
  {key: "set", title: "Sorted sets", render: sortedSetView, isDetail: true},
  {key: "coupons", title: "Coupons", render: couponsView},
  {key: "business", title: "Business", render: businessView},
  {key: "connectors", title: "Connectors", render: connectorsView},
  {key: "source", title: "Connectors", render: sourceView, isDetail: true},
  {key: "shards", title: "Shards", render: shardsView},
  {key: "slow-log", title: "Slow log", render: slowLogView},
];

/** @type {NodeState | null} Null until the visitor is admitted. */
let node = null;
let shownSubject = "";
let session = new AbortController();
let visit = new AbortController();

/** @param {string} id */
const field = id => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} state
 * @param {string} tone
 */
function showState(state, tone, problem = "") {
  update(having(byId("state"), {class: `pill ${tone}`}), [state]);
  update(byId("problem"), [problem]);
  byId("problem").hidden = !problem;
}

/**
 * Within one view, the page keeps its height and its focus, so that paging does not make it jump. What it shows of a
 * newly chosen member or group is at the top, however far down that was chosen.
 */
function showView() {
  visit.abort();
  if (!node) return;
  visit = new AbortController();
  const route = currentRoute();
  const view = VIEWS.find(each => each.key === route.view) ?? VIEWS[0];
  const [frame, focused, sharded] = [byId("view"), document.activeElement, Boolean(node.sharded)];
  const subject = hrefOf({view: view.key, member: route.member, group: route.group});
  frame.style.minHeight =
    subject === shownSubject ? `${Math.max(innerHeight - frame.getBoundingClientRect().top - 28, 0)}px` : "";
  if (subject !== shownSubject) scrollTo(0, 0);
  frame.replaceChildren(...view.render({route, sharded, signal: visit.signal}));
  if (focused?.id) document.getElementById(focused.id)?.focus({preventScroll: true});
  update(
    byId("views"),
    VIEWS.filter(each => !each.isDetail && (each.key !== "shards" || sharded)).map(each =>
      having(make("a", "", each.title), {
        href: hrefOf({view: each.key}),
        ...(each.title === view.title && {"aria-current": "page"}),
      }),
    ),
  );
  document.title = view.key ? `${view.title} · hotshelf console` : "hotshelf console";
  shownSubject = subject;
  showTraffic(node);
}

/** @param {NodeState} latest */
function showNode(latest) {
  const {metrics} = latest;
  const isNew = !node || node.sharded !== latest.sharded;
  node = latest;
  byId("log-in").hidden = true;
  byId("views").hidden = false;
  byId("log-out").hidden = !sessionStorage.getItem("authorization");
  if (latest.state !== "up" || !metrics) showState(latest.state, "bad", sentence(latest.sentence));
  else if (metrics.leads)
    showState(metrics.writable ? "leader" : "leader, not writable", metrics.writable ? "good" : "bad");
  else showState("follower", metrics.link_up ? "good" : "bad");
  update(
    byId("about"),
    metrics
      ? [
          latest.shard && `of shard ${latest.shard} · `,
          `version ${latest.version}`,
          ` · up ${duration(metrics.uptime_ms)}`,
        ]
      : [],
  );
  if (isNew) showView();
  else showTraffic(latest);
}

/**
 * Nothing that one token was shown stays in the page for the next.
 * @param {string} why
 */
function showLogin(why) {
  sessionStorage.removeItem("authorization");
  node = null;
  visit.abort();
  for (const id of ["about", "view"]) byId(id).replaceChildren();
  showState("logged out", "");
  byId("why").textContent = why;
  byId("log-in").hidden = false;
  byId("views").hidden = byId("log-out").hidden = true;
}

/** Runs until the login changes. */
async function followNode() {
  session.abort();
  const {signal} = (session = new AbortController());
  for (; !signal.aborted; await pause()) {
    try {
      showNode(JSON.parse(await fetchText("page/node", signal, NODE_WAIT_MS)));
    } catch (error) {
      const {message} = /** @type {Error} */ (error);
      if (signal.aborted) return;
      if (!(error instanceof Refusal && error.status === 401)) {
        showState("no answer", "bad", `The console does not answer: ${message}`);
        showTraffic({state: "no answer", sentence: message});
      } else if (sessionStorage.getItem("authorization") || byId("log-in").hidden) {
        showLogin(sentence(message));
      }
    }
  }
}

byId("log-in").addEventListener("submit", event => {
  event.preventDefault();
  const [tenant, token] = ["tenant", "token"].map(id => field(id).value.trim());
  field("token").value = "";
  if (/[^!-~]/.test(tenant + token))
    return showLogin("A tenant and a token have only ASCII characters, and no spaces.");
  sessionStorage.setItem("authorization", tenant ? `Basic ${btoa(`${tenant}:${token}`)}` : `Bearer ${token}`);
  followNode();
});

byId("log-out").addEventListener("click", () => {
  history.replaceState(null, "", location.pathname);
  showLogin("You have logged out.");
  followNode();
});

// Dragging over a name that is a link selects it, and does not follow it.
byId("view").addEventListener("click", event => {
  if (event.target instanceof Element && event.target.matches("a.name") && hasSelection(event.target))
    event.preventDefault();
});

document.addEventListener(
  "selectionchange",
  () => (byId("held").hidden = ![...document.querySelectorAll("table")].some(hasSelection)),
);
addEventListener("hashchange", showView);
followNode();
