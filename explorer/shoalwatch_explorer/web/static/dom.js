// Building pages. Text only ever enters as text nodes, so nothing that a person or a device wrote can become markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...shown(children));
  return element;
}

const shown = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** h("p.soft", {title: "x"}, "text", child, ...). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = filled(document.createElement(tag || "div"), attributes, children);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace a container's content, keeping the keyboard on the element with the same `data-key`. */
export function show(container, ...children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...shown(children));
  if (key) container.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

export const empty = (title, advice) => h(".card.empty.stack.tight", h("h2", title), h("p", advice));
export const tag = (text, tone = "") => h(`span.tag.${tone}`, text);
export const field = (name, control) => h("label", name, control);
export const swatch = (colour, name) => h("span.soft", h("span.swatch", { style: `background:${colour}` }), name);

export const facts = (pairs, kind = "") =>
  h(
    `dl.${kind}`,
    pairs.filter(([, value]) => value != null).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const table = (header, rows) =>
  h(
    ".scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          header.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

export const choice = (options, chosen, choose, attributes = {}) =>
  h(
    "select",
    { ...attributes, onchange: (event) => choose(event.target.value) },
    Object.entries(options).map(([value, name]) => h("option", { value, selected: value === chosen }, name)),
  );

export const checkbox = (name, checked, choose) =>
  h(
    "label.check",
    h("input", { type: "checkbox", checked, "data-key": name, onchange: (event) => choose(event.target.checked) }),
    name,
  );

export function form(selector, submit, ...children) {
  const onsubmit = (event) => (
    event.preventDefault(), submit(Object.fromEntries(new FormData(event.target)), event.target)
  );
  return h(`form${selector}`, { onsubmit }, children);
}

export function number(value) {
  if (value == null) return "–";
  const digits =
    Math.abs(value) >= 100
      ? { maximumFractionDigits: 0 }
      : { maximumSignificantDigits: 3, maximumFractionDigits: 3, roundingPriority: "lessPrecision" };
  return value.toLocaleString("en", digits);
}

/** A figure that may be only a lower bound. */
export const counted = (value, lowerBound) => `${lowerBound && value != null ? "≥\u00a0" : ""}${number(value)}`;
export const LOWER_BOUND = "More fish were in view than could be counted, so a figure marked ≥ is a lower bound.";

export function ago(seconds) {
  const [size, unit] =
    [
      [86400, "days"],
      [3600, "h"],
      [60, "min"],
    ].find(([size]) => seconds >= 2 * size) ?? [];
  return size ? `${Math.round(seconds / size)} ${unit} ago` : "just now";
}

export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll(/[-_]/g, " ");
export const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
export const viewTag = (view) => view && tag(`view ${view}`, { clear: "good", night: "" }[view] ?? "warn");
export const simulatedTag = (simulated) => simulated && tag("simulated", "warn");
