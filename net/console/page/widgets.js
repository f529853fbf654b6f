// What the views are made of.
import {isRead} from "./api.js";
import {having, make} from "./dom.js";
import {count, sentence, timeText} from "./format.js";
import {nameOf, spell} from "./names.js";
import {currentRoute, hrefWith} from "./route.js";

/** @import {Part} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */
/** @import {Changes} from "./route.js" */

/** Views ask for one row more than they show, which tells whether there is a next page. */
export const PAGE_ROWS = 25;

/** @param {Child[]} words */
export const note = (...words) => make("p", "quiet", ...words);

/**
 * Waiting does not help a question that the server calls INVALID.
 * @param {string} cause
 */
export function unread(cause) {
  const mistake = /^INVALID (.*)/s.exec(cause)?.[1];
  return make("p", "bad", mistake ? sentence(mistake) : `Cannot be read just now: ${cause}`);
}

/** @param {string} words */
export const pill = (words, tone = "") => make("span", `pill ${tone}`, words);

/** @param {Child[]} children */
export const cell = (...children) => make("td", "", ...children);

/** @param {Child[]} children */
export const numberCell = (...children) => make("td", "number", ...children);

/** @param {import("./format.js").Integer} number */
export const countCell = number => numberCell(count(number));

/** @param {number | null} ms */
export const time = ms =>
  ms === null ? "–" : having(make("time", "", timeText(ms)), {datetime: new Date(ms).toISOString()});

/**
 * @param {Name | null} value
 * @param {string} [href]
 */
export function name(value, href) {
  if (value === null) return "–";
  const spelling = spell(value);
  const element = make(href ? "a" : "span", spelling === value ? "name" : "name quoted", spelling);
  return href ? having(element, {href, draggable: "false"}) : element;
}

/** @param {string} spelling */
export const typedName = spelling => name(nameOf(spelling));

/**
 * @param {Child} label
 * @param {string} href
 */
export const button = (label, href, isCurrent = false) =>
  having(make("a", "button", label), isCurrent ? {href, "aria-current": "true"} : {href});

/**
 * On a narrow screen, the rows of a table of the class `records` become lists.
 * @param {string[]} headings none for a table that needs none
 * @param {HTMLTableCellElement[][]} rows
 */
export function table(headings, rows, classes = "") {
  const heads = headings.map((heading, i) =>
    make("th", rows[0]?.[i].classList.contains("number") ? "number" : "", heading),
  );
  if (classes === "records") for (const cells of rows) cells.forEach((each, i) => (each.dataset.label = headings[i]));
  const body = make("tbody", "", ...rows.map(cells => make("tr", "", ...cells)));
  return having(
    make(
      "div",
      "scroll",
      make("table", classes, heads.length > 0 && make("thead", "", make("tr", "", ...heads)), body),
    ),
    {tabindex: 0},
  );
}

/**
 * @param {number} whole
 * @param {[string, number][]} parts each a tone and an amount
 */
export function barCell(whole, ...parts) {
  return make(
    "td",
    "wide",
    make(
      "div",
      "bar",
      ...parts.map(([tone, amount]) => {
        const part = make("i", tone);
        part.style.width = `${whole ? (100 * amount) / whole : 0}%`;
        return part;
      }),
    ),
  );
}

/** @param {[string, string][]} entries each a tone and its meaning */
export const legend = entries =>
  make("div", "legend", ...entries.map(([tone, words]) => make("span", "", make("i", tone), words)));

/**
 * @param {string} label
 * @param {Child} value
 */
export const figure = (label, value) => make("div", "", make("div", "quiet name", label), make("div", "figure", value));

/**
 * @param {Child} title
 * @param {Child} aside
 */
export const head = (title, aside = null) => make("div", "head", make("h2", "", title), aside);

/** @param {Child[]} children */
export const card = (...children) => make("section", "card", ...children);

/**
 * A form that puts what is typed into the URL, under `key`.
 * @param {string} key
 * @param {string} label
 * @param {string} verb
 * @param {Changes} changes what else changes with it
 */
export function askFor(key, label, verb, changes = {}) {
  const input = having(make("input", ""), {
    id: `ask-${key}`,
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
    value: currentRoute()[key] ?? "",
  });
  const form = make("form", "ask", input, make("button", "", verb));
  form.addEventListener("submit", event => {
    event.preventDefault();
    location.hash = hrefWith({...changes, [key]: input.value});
  });
  return form;
}

/**
 * Renders a part, or says why it is not there.
 * @template T
 * @param {Part<T>} part
 * @param {string} none
 * @param {(value: T) => Child[]} render
 * @returns {Child[]}
 */
export function shown(part, none, render) {
  if (isRead(part)) return render(part);
  if (part === false) return [note("Your token has no right to this.")];
  return [part === null ? note(none) : unread(part.unread)];
}

/**
 * The same for a list, which may be a later page or the result of a search.
 * @template T
 * @param {Part<T[]>} part
 * @param {{what: string, search?: string, start?: string, none?: string}} list
 * @param {(rows: T[]) => Child[]} render
 */
export function listed(part, {what, search, start, none = `No ${what}.`}, render) {
  const more = start ? "more " : "";
  return shown(part, none, rows =>
    rows.length > 0
      ? render(rows)
      : [search ? note(`No ${more}${what} match `, typedName(search), ".") : note(`No ${more}${what}.`)],
  );
}

/**
 * For a list that is paged by a cursor.
 * @param {string[]} keys the cursor's, in the URL
 * @param {Changes | false | undefined} next
 */
export function cursorPager(keys, next) {
  const route = currentRoute();
  return make(
    "div",
    "buttons",
    keys.some(key => route[key]) && button("First", hrefWith(Object.fromEntries(keys.map(key => [key, undefined])))),
    next && button("Next", hrefWith(next)),
  );
}

/**
 * For one that is paged by position.
 * @param {string} key
 * @param {Part<unknown[]>} rows
 */
export function pager(key, rows) {
  const skip = Number(currentRoute()[key] ?? 0);
  /** @param {number} place */
  const at = place => hrefWith({[key]: place > 0 ? place : undefined});
  return make(
    "div",
    "buttons",
    skip > PAGE_ROWS && button("First", at(0)),
    skip > 0 && button("Previous", at(skip - PAGE_ROWS)),
    isRead(rows) && rows.length > PAGE_ROWS && button("Next", at(skip + PAGE_ROWS)),
  );
}
