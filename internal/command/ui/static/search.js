import { ask, file, go, here, link, opening } from "./address.js";
import { advice, badge, card, caveats, empty, h, show, table, tone } from "./dom.js";
import { count, keyOf, moment, number, position, second, size, visible, withZone, zone } from "./format.js";
import { escapeField } from "./query.js";

// form makes a form whose fields become the view's address.
export const form = (view, ...fields) =>
  h("form", {
    role: "search",
    submit(event) {
      event.preventDefault();
      // A time gets the reader's zone, so that the link means the same everywhere.
      for (const field of event.target.querySelectorAll("[list=ages]")) field.value = withZone(field.value);
      const params = Object.fromEntries(new FormData(event.target));
      event.target.dataset.sent = link(view, params);
      go(view, params);
    },
  }, fields);

export const input = (name, label, value, placeholder, list) =>
  h("input", { name, value, placeholder, list, "aria-label": label, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });

function select(name, label, value = "", choices) {
  const options = Object.entries({ ...choices, [value]: choices[value] ?? value }); // an address may have a value of its own
  return h("select", { name, "aria-label": label }, options.map(([key, text]) => h("option", { value: key, selected: key === value }, text)));
}

export const period = ({ since, until }) => [
  input("since", "From this time or age on", since, "From: any time", "ages"),
  input("until", "Until this time or age", until, "Until: now", "ages"),
  h("datalist", { id: "ages" }, ["15m", "1h", "24h", "7d", second(Date.now()).slice(0, 16)].map((value) => h("option", { value }))),
];

// picker lists the fields and topics each time that it is opened.
function picker() {
  const list = h("div.picks");
  const pick = (label, note, change) =>
    h("button.chip", { type: "button", click: ({ currentTarget }) => change(currentTarget.form) }, visible(label), note && h("small", ` ${note}`));
  const addField = (name) => ({ elements: { q } }) => {
    q.value = `${q.value} ${escapeField(name)}:`.trimStart();
    q.focus();
  };
  const setTopic = (name) => (into) => {
    into.elements.topic.value = name;
    into.requestSubmit();
  };
  async function toggle({ target }) {
    if (!target.open) return;
    show(list, h("p.quiet", "Loading…"));
    try {
      const answer = await ask("fields");
      show(list, caveats(answer),
        h("strong", "Fields"), h("div", answer.fields.length ? answer.fields.map(({ name, types }) => pick(name, types.join(", "), addField(name))) : "None yet."),
        h("strong", "Topics"), h("div", answer.topics.length ? answer.topics.map((name) => pick(name, "", setTopic(name))) : "No document has provenance."));
    } catch (error) {
      show(list, h("p.notice.bad", error.message));
    }
  }
  return h("details", { toggle }, h("summary", "Fields and topics"), list);
}

export const search = {
  title: "Search",
  form: (params) =>
    form("search",
      input("q", "Query", params.q, 'status:failed AND amount:>100, or "any phrase"'),
      input("topic", "Topic", params.topic, "Any topic"),
      period(params),
      select("only", "Outcome", params.only, { "": "Any outcome", rescued: "Rescued", "dead-lettered": "Dead letters" }),
      h("button", "Search"),
      picker()),
  async fill(into, params, signal) {
    const found = await ask("search", params, signal);
    show(into, matches(found, params), advice(found.documents.flatMap((doc) => doc.next ?? [])));
  },
};

// summary sets a summary's field names apart from their values, and gives the size of a large message.
export const summary = ({ summary: text, bytes, cut }) =>
  h("div.code",
    (cut || bytes > 100000) && [h("span.badge.plain", cut ? `beginning${bytes ? ` of ${size(bytes)}` : " only"}` : size(bytes)), " "],
    visible(text).split(/("(?:[^"\\]|\\.)*"|(?<=^| )[^\s="]+=)/).map((part, i) => (i % 2 && part.endsWith("=") ? h("span.quiet", part) : part)));

export const trouble = ({ outcome, reason, mapped }) =>
  reason && h(`div.trouble.${tone(outcome)}`, badge(outcome), " ", visible([reason, mapped].filter(Boolean).join("; ")));

// openable makes a row that opens, wherever it is clicked, what its link names.
export const openable = (...cells) =>
  h("tr.openable", { click: (event) => event.target.closest("a") || getSelection().toString() || event.currentTarget.querySelector("a.open")?.click() }, cells);

// matches shows one page of the search that params asks for.
export function matches(found, { after, ...params }) {
  const { total, documents, skipped = 0, more, instead, partial } = found;
  const page = (label, changes) => h("a", { href: link(here().view, { ...params, ...changes }) }, label);
  const top = [
    caveats(found),
    instead && h("p.notice", "Did you mean ",
      page(visible([instead.query, instead.topics && `in ${instead.topics}`].filter(Boolean).join(" ")), { q: instead.query, topic: instead.topics?.[0] }), "?"),
  ];
  if (documents.length === 0) {
    const title = after ? "There are no older matches." : partial ? "The part that was searched has no match." : "Nothing matches.";
    return [top, card("", empty(title, after && page("Go to the newest")))];
  }
  const keyed = documents.some((doc) => doc.key);
  const key = (doc) => (doc.key ? h("a", { href: link("trace", { id: doc.key }), title: "Trace this key" }, keyOf(doc)) : "–");
  const rows = documents.map((doc) =>
    openable(
      h("td.code.quiet", moment(doc.time)),
      h("td.code", h("a.open", { href: opening(doc) }, doc.topic ? position(doc) : visible(doc.id))),
      keyed && h("td.code.key", key(doc)),
      h("td.roomy", doc.outcome === "dead-lettered" ? "dead letters" : doc.index),
      h("td.wide", summary(doc), trouble(doc))));
  const pager = (...others) => h("span.choices", after && page("Newest"), more && page("Older", { after: more }), others);
  const heading = [
    `${partial ? "At least " : ""}${count(total, "document")}`,
    h("small", (more || after) && `showing ${number(skipped + 1)} to ${number(skipped + documents.length)}, `, `as of ${second(Date.now())}`),
    pager(h("a", { href: file("matches.jsonl", params), download: "", title: "All matches, as JSON Lines" }, "Download")),
  ];
  const headings = [`Time (${zone()})`, "Position", ...(keyed ? ["Key"] : []), "Index", "Message"];
  return [top, card(heading, table(headings, rows, "messages"), (more || after) && h("p.foot", pager()))];
}
