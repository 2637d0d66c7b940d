// Elements are built here and nowhere else. A string only ever becomes a text node, never markup.

import { visible } from "./format.js";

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

export const show = (element, ...children) => element.replaceChildren(...nodes(children));

// patch is show for what is drawn again and again. It changes only what differs, so the reader's selection and focus stay.
export const patch = (element, ...children) => align(element, nodes(children).map((child) => (child instanceof Node ? child : new Text(child))));

function align(element, fresh) {
  const old = [...element.childNodes];
  for (const node of old.slice(fresh.length)) node.remove();
  fresh.forEach((node, i) => {
    if (!old[i]) element.append(node);
    else if (node instanceof Element && node.cloneNode().isEqualNode(old[i].cloneNode())) align(old[i], [...node.childNodes]);
    else if (!node.isEqualNode(old[i])) old[i].replaceWith(node);
  });
}

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export const empty = (title, ...text) => h("div.empty", h("strong", title), text.some(Boolean) && h("p", text));

export const problem = (text) => h("p.notice.bad", { role: "alert" }, text);

export const caveats = (answer) => [
  answer.partial && problem(`The answer is partial: ${answer.partial}`),
  (answer.notes ?? []).map((note) => h("p.notice", sentence(visible(note)))),
  advice(answer.next),
];

function copy({ currentTarget: button }) {
  const code = button.previousSibling;
  getSelection().selectAllChildren(code); // a page that is not on loopback or HTTPS has no clipboard
  navigator.clipboard?.writeText(code.textContent).then(() => (button.textContent = "Copied"), () => {});
}

// advice shows each next step once, with its command.
export const advice = (steps = []) =>
  steps.length > 0 && h("div.advice", [...new Map(steps.map((step) => [step.command, step])).values()].map(({ text, command }) =>
    h("div", h("span", `${text}:`), h("span.command", h("code", visible(command)), h("button", { type: "button", click: copy }, "Copy")))));

// sentence leaves the letter case of a query as it is.
export const sentence = (text) => `${text.replace(/^[a-z](?=[a-z-]*[ :,](?!\S*[=<>]))/, (letter) => letter.toUpperCase())}.`;

// A heading that begins with ">" is that of a column of numbers.
export const table = (headings, rows, kind) =>
  h("div.scroll", h("table", { class: kind },
    h("thead", h("tr", headings.map((name) => h(name[0] === ">" ? "th.num" : "th", { scope: "col" }, name.replace(">", ""))))),
    h("tbody", rows)));

const tones = { stored: "good", rescued: "warn", "dead-lettered": "bad", missing: "bad", stale: "bad", duplicated: "bad" };
export const tone = (outcome) => tones[outcome] ?? "plain";
export const badge = (outcome) => h(`span.badge.${tone(outcome)}`, outcome);
