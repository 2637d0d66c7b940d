import { ask, link } from "./address.js";
import { badge, h, problem, show } from "./dom.js";
import { moment, position, visible } from "./format.js";

let asking;

export async function openMessage(dialog, place) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const [title, content] = [h("span.title", "Message"), h("div.detail", { "aria-busy": "true" })];
  dialog.replaceChildren(h("div", { tabindex: -1, autofocus: "" }, h("h2", title, h("button", { type: "button", click: () => dialog.close() }, "Close ", h("kbd", "Esc"))), content));
  if (!dialog.open) dialog.showModal();
  try {
    const doc = await ask("document", place, signal);
    show(title, h("span.code", doc.topic ? position(doc) : visible(doc.id)), badge(doc.outcome));
    show(content, describe(doc));
  } catch (error) {
    show(content, problem(error.message));
  }
  content.removeAttribute("aria-busy");
}

export function describe(doc) {
  const fact = (name, value) => value && [h("dt", name), h("dd", typeof value === "string" ? visible(value) : value)];
  return [
    h("dl",
      fact("Reason", doc.reason), fact("What to do", doc.remedy), fact("Error", doc.detail), fact("Meant for", doc.target),
      fact("Time", doc.time && moment(doc.time)), fact("Key", doc.key), fact("Index", doc.index), fact("Document id", doc.id),
      fact("Trace ids", doc.trace?.map((id) => h("a.chip", { href: link("trace", { id }) }, visible(id)))),
      fact("Headers", doc.headers?.map(({ key, value }) => h("div", h("span.quiet", `${visible(key)}: `), visible(value))))),
    h("pre", { tabindex: 0 }, doc.message ? highlight(visible(doc.message)) : doc.summary),
  ];
}

// highlight colours the names and strings of JSON that is laid out.
function highlight(text) {
  if (!text.startsWith("{\n") || text.length > 50000) return text;
  return text.split(/("(?:[^"\\]|\\.)*":?)/).map((part, i) => (i % 2 ? h(part.endsWith(":") ? "span.quiet" : "span.string", part) : part));
}
