import { ask, link } from "./address.js";
import { card, caveats, empty, h, sentence, show, tone } from "./dom.js";
import { number, visible } from "./format.js";
import { matches } from "./search.js";

export const deadLetters = {
  title: "Dead letters",
  async fill(into, { only = "dead-lettered", reason }, signal) {
    const holdings = await ask("holdings", {}, signal);
    const { deadLetters, rescued, deadLetterTopic } = holdings;
    const chosen = (outcome) => (outcome === only ? reason : undefined);
    const reasons = h("div.pair.even",
      deadLetterTopic && !deadLetters.total
        ? card("Dead letters", empty(`They go to the topic ${deadLetterTopic}.`))
        : tally("Dead letters", "set aside, and not in their index", deadLetters, "dead-lettered", chosen("dead-lettered")),
      tally("Rescued", "stored, with the fields that did not fit kept as text", rescued, "rescued", chosen("rescued")));
    const any = (only === "rescued" ? rescued : deadLetters).total > 0;
    show(into, caveats(holdings), reasons, any && matches(await ask("search", { only, reason }, signal)));
  },
};

function tally(title, meaning, { total, reasons, fields, moreFields }, only, chosen) {
  const rest = total - reasons.reduce((n, { count }) => n + count, 0);
  const rows = reasons.map(({ reason, count, remedy }) =>
    h("a.reason", { href: link("dead-letters", { only, reason: reason !== chosen && reason }), "aria-current": reason === chosen && "true" },
      h("strong", number(count)),
      h("span", visible(reason), remedy && h("small", visible(sentence(remedy))), h(`i.${tone(only)}`, { style: { width: `${(100 * count) / total}%` } }))));
  return card([title, h("small", meaning)], total ? rows : empty("None."), rest > 0 && h("p.why", `${number(rest)} more have other reasons.`),
    fields && h("p.why", visible(`Moved: ${fields.map(({ field, count }) => `${field} (${number(count)})`).join(", ")}${moreFields ? " and others" : ""}.`)));
}
