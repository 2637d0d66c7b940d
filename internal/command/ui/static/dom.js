// Elements are built here and nowhere else. A string only ever becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h("td.num", {title}, "12") makes an element; the attributes may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, rest);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show replaces an element's content, and keeps the keyboard's place in it.
export function show(element, ...children) {
  const fresh = nodes(children);
  const old = [...element.childNodes];
  if (fresh.length === old.length && fresh.every((node, i) => node.isEqualNode?.(old[i]))) return;
  const place = [...element.querySelectorAll("a")].indexOf(document.activeElement);
  element.replaceChildren(...fresh);
  element.querySelectorAll("a")[place]?.focus({ preventScroll: true });
}

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export const empty = (title, ...text) => h("div.empty", h("strong", title), text.length > 0 && h("p", text));

export const problem = (text) => h("p.notice.bad", { role: "alert" }, text);

export const caveats = (answer) => [
  answer.partial && problem(`The answer is partial: ${answer.partial}`),
  (answer.notes ?? []).map((note) => h("p.notice", sentence(note))),
];

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

// A heading that begins with ">" is that of a column of numbers.
export const table = (headings, rows) =>
  h("div.scroll", h("table",
    h("thead", h("tr", headings.map((name) => h(name[0] === ">" ? "th.num" : "th", { scope: "col" }, name.replace(">", ""))))),
    h("tbody", rows)));

const tones = { stored: "good", rescued: "warn", "dead-lettered": "bad", missing: "bad", stale: "bad", duplicated: "bad" };
export const tone = (outcome) => tones[outcome] ?? "plain";
export const badge = (outcome) => h(`span.badge.${tone(outcome)}`, outcome);
