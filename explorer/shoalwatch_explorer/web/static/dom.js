// Building elements. Text only ever enters as text nodes, so nothing that a person or a device wrote can become markup.

/**
 * What an element can hold. Null, undefined and false are left out, so `condition && child` is a child.
 * @typedef {Node | string | number | false | null | undefined | Child[]} Child
 */

/**
 * An attribute that is null, undefined or false is left out. A function under `onclick` listens for "click".
 * @typedef {Record<string, string | number | boolean | null | undefined | (() => unknown)>} Attributes
 */

/**
 * @template {string} Tag
 * @typedef {Tag extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Tag] : HTMLElement} ElementOfTag
 */

/**
 * @template {string} Selector
 * @typedef {ElementOfTag<Selector extends `${infer Tag}.${string}` ? Tag : Selector>} ElementOf
 */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * An HTML element, as in `h("p.soft", { title: "Hint" }, "Text", child)`. Without a tag it is a div.
 * @template {string} Selector
 * @param {Selector} selector A tag and its classes.
 * @param {Attributes | Child} [first] The attributes, or else the first child.
 * @param {...Child} children
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (isAttributes(first)) {
    setAttributes(element, first);
  } else {
    element.append(...nodesOf(first));
  }
  element.append(...nodesOf(children));
  return /** @type {ElementOf<Selector>} */ (element);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  setAttributes(element, attributes);
  element.append(...nodesOf(children));
  return element;
}

/**
 * Replaces a container's content, and keeps the keyboard on the element that has the same `data-key`.
 * @param {Element} container
 * @param {...Child} children
 */
export function show(container, ...children) {
  const focusedKey = container.querySelector(":focus")?.getAttribute("data-key");
  container.replaceChildren(...nodesOf(children));
  const successor = focusedKey && container.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`);
  if (successor instanceof HTMLElement) {
    successor.focus();
  }
}

/**
 * One of the elements that index.html provides.
 * @param {"pages" | "account" | "problems" | "page"} id
 */
export function landmark(id) {
  const element = document.getElementById(id);
  if (!element) {
    throw new Error(`index.html has no element "${id}".`);
  }
  return element;
}

/**
 * @param {Attributes | Child} value
 * @returns {value is Attributes}
 */
function isAttributes(value) {
  return value?.constructor === Object;
}

/**
 * @param {Element} element
 * @param {Attributes} attributes
 */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.replace(/^on/, ""), () => value());
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (value != null && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodesOf(child) {
  if (Array.isArray(child)) {
    return child.flatMap(nodesOf);
  }
  if (child == null || child === false || child === "") {
    return [];
  }
  return [child instanceof Node ? child : String(child)];
}
