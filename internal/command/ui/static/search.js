import { ask, go, link, opening } from "./address.js";
import { badge, card, caveats, empty, h, show, table, tone } from "./dom.js";
import { count, moment, number, position, visible } from "./format.js";

// form makes a form whose fields become the view's address.
export const form = (view, ...fields) =>
  h("form", {
    role: "search",
    submit(event) {
      event.preventDefault();
      go(view, Object.fromEntries(new FormData(event.target)));
    },
  }, fields);

export const input = (name, label, value, placeholder) =>
  h("input", { name, value, placeholder, "aria-label": label, autocomplete: "off", spellcheck: "false" });

function select(name, label, value = "", choices) {
  const options = Object.entries({ ...choices, [value]: choices[value] ?? value }); // an address may have a value of its own
  return h("select", { name, "aria-label": label }, options.map(([key, text]) => h("option", { value: key, selected: key === value }, text)));
}

export const search = {
  title: "Search",
  form: ({ q, since, topic, only }) =>
    form("search",
      input("q", "Query", q, 'status:failed AND amount:>100, or "any phrase"'),
      input("topic", "Topic", topic, "Any topic"),
      select("since", "Period", since, { "": "Any time", "15m": "Last 15 minutes", "1h": "Last hour", "24h": "Last 24 hours", "7d": "Last 7 days" }),
      select("only", "Outcome", only, { "": "Any outcome", rescued: "Rescued", "dead-lettered": "Dead letters" }),
      h("button", "Search")),
  async fill(into, params, signal) {
    show(into, matches(await ask("search", params, signal)));
  },
};

// summary sets a summary's field names apart from their values.
export const summary = (text) =>
  visible(text).split(/("(?:[^"\\]|\\.)*"|(?<=^| )[^\s="]+=)/).map((part, i) => (i % 2 && part.endsWith("=") ? h("span.quiet", part) : part));

export const trouble = ({ outcome, reason }) => reason && h(`div.trouble.${tone(outcome)}`, badge(outcome), " ", visible(reason));

// openable makes a row that opens, wherever it is clicked, what its link names.
export const openable = (...cells) =>
  h("tr.openable", { click: (event) => event.target.closest("a") || getSelection().toString() || event.currentTarget.querySelector("a.open")?.click() }, cells);

export function matches(found) {
  const { total, documents } = found;
  if (documents.length === 0) return [caveats(found), card("", empty("Nothing matches."))];
  const keyed = documents.some((doc) => doc.key);
  const rows = documents.map((doc) =>
    openable(
      h("td.code.quiet", moment(doc.time)),
      h("td.code", h("a.open", { href: opening(doc) }, doc.topic ? position(doc) : visible(doc.id))),
      keyed && h("td.code.key", doc.key ? h("a", { href: link("trace", { id: doc.key }), title: "Trace this key" }, visible(doc.key)) : "–"),
      h("td", doc.outcome === "dead-lettered" ? "dead letters" : doc.index),
      h("td.wide", h("div.code", summary(doc.summary)), trouble(doc))));
  const part = total > documents.length && h("small", `showing ${number(documents.length)}; kebridge search --limit 0 prints all`);
  return [caveats(found), card([count(total, "document"), part], table(["Time", "Position", ...(keyed ? ["Key"] : []), "Index", "Message"], rows))];
}
