import { ask, file, here, link } from "./address.js";
import { advice, badge, h, problem, show } from "./dom.js";
import { moment, position, size, visible, zone } from "./format.js";
import { narrowed } from "./query.js";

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

// extent says first if the text below is not the whole message.
function extent({ bytes, cut, abridged, redacted, message, index, id, ...at }) {
  const download = (label) => h("a", { href: file("message", index ? { index, id } : { id: position(at) }), download: "" }, label);
  const whole = bytes ? `This message has ${size(bytes)}` : "This message is large";
  if (redacted) return h("p.notice", "This dead letter lacks the values that filters hide, and its headers.");
  if (cut && index) return h("p.notice.bad", `${whole}, and its dead letter keeps only the beginning. `, download("Download all of it from Kafka"));
  if (cut || abridged) return h("p.notice.bad", `${whole}, and only the beginning is shown. `, download("Download all of it"));
  return message && h("p.extent", bytes && `${size(bytes)} · `, download("Download"));
}

export function describe(doc) {
  const fact = (name, value) => value && [h("dt", name), h("dd", typeof value === "string" ? visible(value) : value)];
  const encoded = (text, isBase64) => [visible(text), isBase64 && h("small", " (binary, shown in base64)")];
  const withheld = doc.withheldHeaders
    ? `Withheld, since they look like credentials: ${doc.withheldHeaders.join(", ")}.`
    : "Headers that look like credentials, such as Authorization, are never stored.";
  return [
    extent(doc),
    h("dl",
      fact("Reason", doc.reason), fact("Mapping", doc.mapped), fact("What to do", doc.remedy), fact("Error", doc.detail), fact("Meant for", doc.target),
      fact("Time", doc.time && `${moment(doc.time)} ${zone(doc.time)}`), fact("Key", doc.key && encoded(doc.key, doc.keyIsBase64)),
      fact("Index", doc.index), fact("Document id", doc.id),
      fact("Trace ids", doc.trace?.map((id) => h("a.chip", { href: link("trace", { id }) }, visible(id)))),
      fact("Headers", doc.topic && [
        doc.headers?.map(({ key, value, isBase64 }) => h("div", h("span.quiet", `${visible(key)}: `), encoded(value, isBase64))),
        h("small", visible(withheld)),
      ])),
    advice(doc.next),
    h("pre", { tabindex: 0 }, doc.message ? highlight(doc) : doc.summary),
  ];
}

// filtering links to the present search, narrowed to a value.
function filtering(field, value) {
  const { view, params: { after, ...params } } = here();
  const kept = view === "search" || view === "dead-letters";
  return link(kept ? view : "search", { ...(kept && params), q: narrowed(kept ? params.q : "", field, value) });
}

// highlight colours JSON that is laid out, and makes a link of each value.
function highlight({ message, outcome }) {
  if (!message.startsWith("{\n") || message.length > 50000) return visible(message);
  const path = [];
  return message.split(/("(?:[^"\\]|\\.)*":?|[{}]|[^\s"{}[\],]+)/).map((part, i) => {
    if (part === "{") path.push("");
    if (part === "}") path.pop();
    if (i % 2 === 0 || ["{", "}", "null", '""'].includes(part)) return part;
    if (part.endsWith(":")) {
      path[path.length - 1] = JSON.parse(part.slice(0, -1));
      return h("span.quiet", visible(part));
    }
    const [isString, field] = [part[0] === '"', outcome !== "dead-lettered" && path.join(".")]; // a dead letter is only text
    const href = part.length <= 256 && filtering(field, isString ? JSON.parse(part) : part);
    return h(`${href ? "a" : "span"}.value${isString ? ".string" : ""}`, { href, title: href && "Find messages with this value", draggable: "false" }, visible(part));
  });
}
