import { ask, link } from "./address.js";
import { advice, card, caveats, empty, h, patch, sentence, show, tone } from "./dom.js";
import { count, number, visible } from "./format.js";
import { age, isOld, watch } from "./live.js";
import { form, input, matches, period } from "./search.js";

export const deadLetters = {
  title: "Dead letters",
  form: (params) =>
    form("dead-letters",
      input("q", "Query", params.q, 'Words in the message, or "a phrase"'),
      period(params),
      ["only", "reason"].map((name) => h("input", { type: "hidden", name, value: params[name] })),
      h("button", "Search")),
  async fill(into, given, signal) {
    const params = { only: "dead-lettered", ...given };
    const [top, news, list] = [h("div.view"), h("div.view"), h("div.view", h("p.loading", "Loading…"))];
    show(into, top, news, list);
    let listed;
    const counts = watch(5000, signal, () => ask("holdings", {}, signal), () => {
      if (!counts.value) return patch(top, age(counts, "The engine"));
      const { deadLetters: letters, rescued, deadLetterTopic } = counts.value;
      const { total } = params.only === "rescued" ? rescued : letters;
      patch(top, age(counts, "The engine"), caveats(counts.value), h(`div.pair.even${isOld(counts) ? ".old" : ""}`,
        tally("Dead letters", deadLetterTopic ? `in the topic ${deadLetterTopic}` : "set aside, and not in their index", letters, "dead-lettered", params),
        tally("Rescued", "stored, with the fields that did not fit kept as text", rescued, "rescued", params)));
      listed ??= total;
      patch(news, total !== listed && h("p.notice",
        total > listed ? `${count(total - listed, "more document")} since the list below was made. ` : "Some in the list below have been cleared since. ",
        h("a", { href: link("dead-letters", { ...given, after: "" }) }, "Renew the list")));
    });
    const found = await ask("search", params, signal);
    show(list, matches(found, params));
  },
};

function tally(title, meaning, { total, reasons, fields, moreFields }, only, { after, ...params }) {
  const rest = total - reasons.reduce((n, { count: documents }) => n + documents, 0);
  const chosen = params.only === only ? params.reason : undefined;
  const rows = reasons.map(({ reason, count: documents, remedy, mapped }) =>
    h("a.reason", { href: link("dead-letters", { ...params, only, reason: reason !== chosen && reason }), "aria-current": reason === chosen && "true" },
      h("strong", number(documents)),
      h("span", visible(reason), remedy && h("small", visible(sentence(remedy))), mapped && h("small", visible(`${mapped}.`)),
        h(`i.${tone(only)}`, { style: { width: `${(100 * documents) / total}%` } }))));
  return card([title, h("small", meaning)], total ? rows : empty("None."), rest > 0 && h("p.why", `${number(rest)} more have other reasons.`),
    fields && h("p.why", visible(`Moved: ${fields.map(({ field, count: n }) => `${field} (${number(n)})`).join(", ")}${moreFields ? " and others" : ""}.`)),
    advice(reasons.flatMap(({ next }) => next ?? [])));
}
