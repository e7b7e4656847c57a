// Building elements. A string among the children is always text.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "text", "title", "svg:a"]);

/** tag("p.quiet", { title: "…" }, "text", child). An attribute named on… is a listener. */
export function tag(selector, attributes = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name.replace("svg:", ""))
    : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null) element.setAttribute(key, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const row = (...cells) => tag("tr", {}, cells.map((cell) => tag("td", {}, cell)));

export function table(label, columns, rows) {
  const head = tag("thead", {}, tag("tr", {}, columns.map((x) => tag("th", { scope: "col" }, x))));
  const whole = tag("table", {}, head, tag("tbody", {}, rows));
  return tag("div.scroll", { role: "region", "aria-label": label, tabindex: 0 }, whole);
}

export const fromTemplate = (id) =>
  document.importNode(document.getElementById(id).content.firstElementChild, true);

export const part = (root, name) => root.querySelector(`[data-part="${name}"]`);

export const counted = (count, thing) =>
  `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
