// One user's todos and wallet.
import {ask, isRead} from "./api.js";
import {actionsText} from "./catalog.js";
import {having, make} from "./dom.js";
import {count, counted} from "./format.js";
import {live} from "./live.js";
import {nameOf} from "./names.js";
import {
  PAGE_ROWS,
  askFor,
  card,
  cell,
  cursorPager,
  head,
  listed,
  name,
  note,
  pager,
  pill,
  shown,
  table,
  time,
  typedName,
} from "./widgets.js";

/** @import {Part} from "./api.js" */
/** @import {Name} from "./names.js" */
/**
 * @typedef {{kind: Name, ref: Name, level: string, state: string, reason: Name | null}
 *   & Record<"start" | "due" | "ended", number | null>} Todo
 * @typedef {{effect: string, blocks: string[] | null, todo: Todo}} Explained
 * @typedef {{total: number, blocking: number, todos: Explained[]}} Todos
 * @typedef {{id: number | string, stage: number, status: string, coupon: Name, order: Name | null,
 *   expires: number | null}} Grant
 */

/** @type {Record<string, [string, string?]>} */
const GRANT_PILLS = {
  usable: ["ready", "good"],
  held: ["held", "hot"],
  paused: ["coupon paused", "warm"],
  blocked: ["user blocked", "bad"],
};

/** @param {Explained} explained */
function effectOf({effect, blocks, todo}) {
  switch (effect) {
    case "blocks":
      return [pill(`blocks ${actionsText(blocks)}`, "bad name")];
    case "gate_paused":
      return [pill("gates paused", "warm")];
    case "paused":
      return [pill("kind paused", "warm")];
    case "not_started":
      return [pill("not started"), make("div", "quiet", "until ", time(todo.start))];
    case "not_blocking":
      return [pill("open, not blocking", "cool")];
    default:
      return [
        pill(todo.state),
        make(
          "div",
          "quiet",
          time(todo.ended),
          todo.reason !== null && " · ",
          todo.reason !== null && name(todo.reason),
        ),
      ];
  }
}

/**
 * It names the actions only if this page has all the todos that block.
 * @param {Todos} found
 * @param {boolean} isFirstPage
 */
function verdict({blocking, todos}, isFirstPage) {
  if (blocking === 0) return make("p", "verdict good", "No todo blocks this user.");
  if (!isFirstPage || blocking > todos.length)
    return make("p", "verdict bad", `Blocked by ${counted(blocking, "todo")}.`);
  const lists = todos.slice(0, blocking).map(each => each.blocks);
  const actions = lists.includes(null)
    ? null
    : [...new Set(lists.flat().map(action => String(action).toLowerCase()))].sort();
  return make("p", "verdict bad", `Blocked from ${actionsText(actions)}, by ${counted(blocking, "todo")}.`);
}

/**
 * A tenant may be shown only todos, or only its own coupons' grants.
 * @param {string} user
 */
function noRecord(user) {
  const typed = nameOf(user);
  const limit = sessionStorage.getItem("authorization") ? " that your token may read" : "";
  return [
    make("p", "verdict", "There is no record of this user."),
    note(
      `The server has no todo and no grant${limit} under exactly this name.`,
      typeof typed === "string" && typed !== typed.trim() && " It begins or ends with a space.",
    ),
  ];
}

/**
 * @param {{todos: Part<Todos>, grants: Part<Grant[]>}} answer
 * @param {import("./route.js").Route} route
 */
function render({todos, grants}, {user = "", skip, stage}) {
  const [noTodos, noGrants] = [isRead(todos) && todos.total === 0, isRead(grants) && grants.length === 0 && !stage];
  if (noTodos && (noGrants || grants === false)) return noRecord(user);
  const last = isRead(grants) && grants.length > PAGE_ROWS && grants[PAGE_ROWS - 1];
  return [
    isRead(todos) && verdict(todos, !skip),
    make(
      "div",
      "pair",
      having(
        make(
          "div",
          "",
          make("h3", "", isRead(todos) ? `Todos: ${count(todos.total)}` : "Todos"),
          ...shown(todos, "No todos.", found => [
            ...listed(found.todos, {what: "todos", start: skip}, rows => [
              table(
                ["effect", "kind", "ref", "due"],
                rows
                  .slice(0, PAGE_ROWS)
                  .map(each => [
                    cell(...effectOf(each)),
                    cell(name(each.todo.kind)),
                    cell(name(each.todo.ref)),
                    cell(time(each.todo.due)),
                  ]),
                "records",
              ),
            ]),
            pager("skip", found.todos),
          ]),
        ),
        {id: "todos"},
      ),
      having(
        make(
          "div",
          "",
          make("h3", "", "Wallet"),
          ...listed(grants, {what: "grants", start: stage}, rows => [
            table(
              ["state", "coupon", "grant", "order", "expires"],
              rows
                .slice(0, PAGE_ROWS)
                .map(grant => [
                  cell(pill(...(GRANT_PILLS[grant.status] ?? [grant.status]))),
                  cell(name(grant.coupon)),
                  cell(String(grant.id)),
                  cell(name(grant.order)),
                  cell(time(grant.expires)),
                ]),
              "records",
            ),
          ]),
          cursorPager(["stage", "after"], last && {stage: last.stage, after: last.id}),
        ),
        {id: "wallet"},
      ),
    ),
  ];
}

/** @param {import("./live.js").Visit} visit */
export function userView(visit) {
  const {user, skip, stage, after} = visit.route;
  return [
    card(
      head(
        user ? typedName(user) : "One user",
        askFor("user", "User's name", "Look up", {skip: undefined, stage: undefined, after: undefined}),
      ),
      user
        ? live(
            visit,
            "found",
            signal => ask("user", {user, skip, stage, after, count: PAGE_ROWS + 1}, signal),
            answer => render(answer, visit.route),
          )
        : note("Give a user's whole name, to see what blocks them and which grants they can use."),
    ),
  ];
}
