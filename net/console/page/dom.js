// Makes and updates elements. Users' text enters the page only as text nodes and attributes' values.

/** @typedef {Node | string | false | null | undefined} Child Those that are not there are left out. */

/** @param {Child[]} children */
const present = children => children.filter(child => typeof child === "string" || child instanceof Node);

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 */
export function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...present(children));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.append(...present(children));
  return having(element, attributes);
}

/** @param {Node} node */
export function hasSelection(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

/**
 * @param {HTMLElement | SVGElement} old
 * @param {HTMLElement | SVGElement} fresh
 */
function updateAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) {
    if (name === "style")
      old.style.cssText = value; // which the content security policy allows
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/**
 * Gives an element these children, but touches only what differs, so that focus, scrolling and
 * selections last. A table with selected text stays as it is, since its rows may change places.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, children) {
  const nodes = present(children).map(child => (typeof child === "string" ? new Text(child) : child));
  for (const [place, fresh] of nodes.entries()) {
    const old = parent.childNodes[place];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old.isEqualNode(fresh) || (old.nodeName === "TABLE" && hasSelection(old))) continue;
    else if (old instanceof Text) old.data = fresh.textContent ?? "";
    else {
      updateAttributes(/** @type {HTMLElement} */ (old), /** @type {HTMLElement} */ (fresh));
      update(/** @type {Element} */ (old), [...fresh.childNodes]);
    }
  }
  while (parent.childNodes.length > nodes.length) parent.lastChild?.remove();
}
