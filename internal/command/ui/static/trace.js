import { ask, opening } from "./address.js";
import { stretched } from "./charts.js";
import { advice, badge, card, caveats, empty, h, sentence, show, svg, table, tone } from "./dom.js";
import { clock, count, day, duration, keyOf, moment, position, visible, zone } from "./format.js";
import { describe } from "./message.js";
import { form, input, openable, summary, trouble } from "./search.js";

export const trace = {
  title: "Trace",
  form: ({ id }) => form("trace", input("id", "Id or position", id, "An id, a key, a traceparent, or a position such as orders/3/1842"), h("button", "Trace")),
  async fill(into, { id }, signal) {
    if (!id?.trim()) {
      return show(into, card("", empty("Follow one thing across topics", "Give an id to see its messages as a timeline, or a position to learn what became of that record.")));
    }
    const timeline = await ask("trace", { id }, signal);
    show(into, [timeline, ...(timeline.others ?? [])].map((one) => story(id, one)));
  },
};

function story(id, timeline) {
  const { steps, fate } = timeline;
  const stored = steps.length > 0 && steps[0].places;
  return [
    caveats(timeline),
    fate && card([h("span.code", position(fate)), fate.pipeline && h("small", `in pipeline ${fate.pipeline}`), badge(fate.outcome)], fate.why && h("p.why", visible(sentence(fate.why)))),
    !fate && card(stored && heading(id, steps), stored ? lanes(steps) : empty(timeline.partial ? "The part that was searched has no message with this id." : "No message has this id.", "It may not have been consumed yet; a position tells.")),
    stored ? card("", list(steps)) : steps.map((step) => card("In Kafka", describe(step))),
    stored && advice(steps.flatMap((step) => step.places.flatMap((place) => place.next ?? []))),
  ];
}

// gaps returns the milliseconds since the step before, or null where either has no time.
const gaps = (steps) => steps.map((step, i) => (step.time && steps[i - 1]?.time ? Date.parse(step.time) - Date.parse(steps[i - 1].time) : null));

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const topicsOf = (steps) => [...new Set(steps.map((step) => step.topic))];

// The worst place is the last, and the one that a reader came for.
const address = (step) => opening(step.places.at(-1));

function heading(id, steps) {
  const [span, topics] = [sum(gaps(steps)), topicsOf(steps).filter(Boolean).length];
  const tally = (outcome) => {
    const n = steps.filter((step) => step.outcome === outcome).length;
    return n > 0 && h(`span.badge.${tone(outcome)}`, `${n} ${outcome}`);
  };
  return [
    h("span.subject", visible(id)),
    h("small", count(steps.length, "message"), topics > 0 && ` in ${count(topics, "topic")}`, span > 0 && ` over ${duration(span)}`),
    tally("rescued"), tally("dead-lettered"),
  ];
}

// sharedStart returns what all names begin with, up to a separator, if they are too long for a lane.
function sharedStart(names) {
  if (names.length < 2 || names.includes(undefined) || names.every((name) => name.length <= 16)) return "";
  const starts = [...names[0].matchAll(/[._-]/g)].map(({ index }) => names[0].slice(0, index + 1));
  return starts.findLast((start) => names.every((name) => name.startsWith(start) && name !== start)) ?? "";
}

// lanes gives half the width to time and half to order, so that messages a millisecond apart stay apart.
function lanes(steps) {
  const [topics, waits] = [topicsOf(steps), gaps(steps)];
  const [span, last] = [sum(waits), steps.length - 1];
  const shared = sharedStart(topics);
  let elapsed = 0;
  const points = steps.map((step, i) => {
    elapsed += waits[i];
    const order = last ? i / last : 0.5;
    return { x: 50 * order + 50 * (span ? elapsed / span : order), y: (100 * (topics.indexOf(step.topic) + 0.5)) / topics.length };
  });
  const curve = points.map(({ x, y }, i) => {
    const from = points[i - 1];
    return from ? `C${(from.x + x) / 2},${from.y} ${(from.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  const dots = steps.map((step, i) =>
    h(`a.dot.${tone(step.outcome)}`, {
      href: address(step), style: { left: `${points[i].x}%`, top: `${points[i].y}%` },
      title: `${moment(step.time)}\n${visible(step.summary)}`, "aria-label": `Message ${i + 1}, ${position(step)}, ${step.outcome}`,
    }, i + 1));
  const axis = waits.map((wait, i) =>
    wait !== null && h("span", { style: { left: `${points[i - 1].x}%`, width: `${points[i].x - points[i - 1].x}%` } }, duration(wait)));
  return h("div.scroll", h("div.lanes", { style: { minWidth: `calc(var(--label) + 44px + var(--step) * ${last})` } },
    topics.map((topic, i) => h("div.lane", { style: { gridRow: i + 1 } }, h("span", { title: topic }, shared && "…", topic?.slice(shared.length) ?? "unknown topic"))),
    h("div.track", { style: { gridRow: `1 / span ${topics.length}` } }, stretched(svg("path", { d: curve.join(" ") })), dots),
    h("div.axis", { style: { gridRow: topics.length + 1 } }, axis)));
}

function list(steps) {
  const waits = gaps(steps);
  const oneDay = new Set(steps.map((step) => day(step.time))).size === 1 && steps[0].time;
  const rows = steps.map((step, i) =>
    openable(
      h("td", h(`span.dot.${tone(step.outcome)}`, i + 1)),
      h("td.code.quiet", oneDay ? clock(step.time) : moment(step.time)),
      h("td.num.quiet.roomy", waits[i] !== null && `+${duration(waits[i])}`),
      h("td.code", h("a.open", { href: address(step) }, step.topic ? position(step) : visible(step.places[0].id))),
      h("td.code.key", keyOf(step)),
      h("td.roomy", [...new Set(step.places.map((place) => (place.outcome === "dead-lettered" ? "dead letters" : place.index)))].join(", ")),
      h("td.wide", summary(step), step.mention && h("small", "Only mentions the id."),
        [...new Map(step.places.map((place) => [place.reason, place])).values()].map(trouble))));
  return table(["", `${oneDay ? day(steps[0].time) : "Time"} (${zone(steps[0].time)})`, ">Gap", "Position", "Key", "Stored in", "Message"], rows, "messages");
}
