import { ask, link } from "./address.js";
import { lagChart, messagesChart } from "./charts.js";
import { card, caveats, empty, h, problem, show, table } from "./dom.js";
import { count, duration, number } from "./format.js";

const periods = ["15m", "1h", "24h", "7d", "30d"];
const keptMillis = 15 * 60000;
// The lag so far, by pipeline.
const lags = new Map();

// repeat runs a task now and then again, for as long as the view is shown.
async function repeat(millis, signal, into, task) {
  try {
    if (!document.hidden || !into.hasChildNodes()) await task();
  } catch (error) {
    if (!signal.aborted) show(into, problem(error.message));
  }
  setTimeout(() => signal.aborted || repeat(millis, signal, into, task), millis);
}

export const overview = {
  title: "Overview",
  async fill(into, { period = "1h", pipeline }, signal) {
    const [top, messages, lag, details] = [h("div.view"), h("div"), h("div"), h("div.pair")];
    const choices = h("span.choices", periods.map((p) => h("a", { href: link("overview", { period: p }), "aria-current": p === period && "true" }, p)));
    show(into, top, h("div.pair", card(["Messages over time", choices], messages), card("Lag", lag)), details);
    await Promise.all([
      repeat(10000, signal, messages, async () => {
        const histogram = await ask("histogram", { period }, signal);
        show(messages, histogram.bars.length > 0 && messagesChart(histogram), caveats(histogram));
      }),
      repeat(3000, signal, top, async () => {
        const status = await ask("status", {}, signal);
        const { pipelines, engine } = status;
        const kafka = pipelines ? together(pipelines) : status.kafka;
        const time = Date.parse(status.time);
        if (kafka) lags.set(pipeline, [...(lags.get(pipeline) ?? []).filter((sample) => time - sample.time < keptMillis), { time, lag: kafka.lag }]);
        show(top, (pipelines ?? [status]).map((one) => troubles(one, pipelines ? `Pipeline ${one.pipeline}: ` : "")), engine && caveats(engine), tiles({ kafka, engine }));
        show(lag, kafka ? lagChart(lags.get(pipeline)) : empty("Kafka does not answer."));
        show(details, pipelines ? pipelineList(pipelines) : kafka && partitions(status), engine && indices(engine));
      }),
    ]);
  },
};

function troubles(status, about) {
  const notices = [...(status.problems ?? []).map(problem), ...stuck(status), ...inexact(status)];
  for (const notice of notices) notice.prepend(about);
  return notices;
}

// together sums up the pipelines that Kafka answered for. They have caught up when the last one has.
function together(pipelines) {
  const all = pipelines.map(({ kafka }) => kafka).filter(Boolean);
  const sum = (value) => all.reduce((n, kafka) => n + value(kafka), 0);
  const waits = all.map(({ rates }) => rates?.catchUpSeconds);
  return all.length === 0 ? undefined : {
    lag: sum(({ lag }) => lag),
    instances: Math.max(...all.map(({ instances }) => instances)),
    rates: all.every(({ rates }) => rates) && { consumed: sum(({ rates }) => rates.consumed), catchUpSeconds: waits.includes(null) ? null : Math.max(...waits) },
  };
}

const pipelineList = (pipelines) =>
  card("Pipelines", table(["Pipeline", ">Instances", ">Lag", ">Rescued", ">Dead letters"], pipelines.map(({ pipeline, group, kafka, engine }) =>
    h("tr",
      h("td.code", h("a", { href: link("overview", { pipeline }) }, pipeline), " ",
        group && kafka?.instances === 0 && h("span.badge.bad", "not running"), kafka?.partitions.some((p) => p.stuck) && h("span.badge.bad", "stuck")),
      [kafka?.instances, kafka?.lag, engine?.rescued.total, engine?.deadLetterTopic ? undefined : engine?.deadLetters.total]
        .map((n) => h("td.num", n === undefined ? "–" : number(n)))))));

function catchUp({ lag, rates }) {
  if (lag === 0 || rates?.catchUpSeconds === 0) return "caught up";
  if (!rates) return "measuring…";
  return rates.catchUpSeconds === null ? "not catching up" : `catches up in ${duration(rates.catchUpSeconds * 1000)}`;
}

function tiles({ kafka, engine }) {
  const tile = (label, value, note, href, tone = "plain") =>
    h(`${href ? "a" : "div"}.card.tile.${tone}`, { href }, h("span", label), h("strong", value), h("small", note));
  const tally = (label, { total, reasons }, tone, only) =>
    tile(label, number(total), total ? count(reasons.length, "reason") : "none", link("dead-letters", { only }), total ? tone : "plain");
  return h("div.tiles",
    kafka && [
      tile("Lag", number(kafka.lag), catchUp(kafka)),
      tile("Throughput", kafka.rates ? `${number(kafka.rates.consumed)}/s` : "–", kafka.instances ? `${count(kafka.instances, "instance")} running` : "no instance running"),
    ],
    engine && [
      tile("Documents", number(engine.indices.reduce((n, index) => n + index.documents, 0)), "in the bridge's indices", link("search")),
      tally("Rescued", engine.rescued, "warn", "rescued"),
      engine.deadLetterTopic && !engine.deadLetters.total ? tile("Dead letters", "–", `in the topic ${engine.deadLetterTopic}`) : tally("Dead letters", engine.deadLetters, "bad"),
    ]);
}

function stuck({ kafka, time }) {
  const waiting = kafka?.partitions.filter((p) => p.stuck) ?? [];
  return [...Map.groupBy(waiting, (p) => `${p.stuck.index} ${p.stuck.reason}`).values()].map((held) => {
    const { index, reason, remedy } = held[0].stuck;
    const since = Math.min(...held.map((p) => Date.parse(p.stuck.since)));
    const places = held.map((p) => `${p.topic}/${p.partition}@${p.stuck.offset}`);
    return h("p.notice.bad",
      places.flatMap((at, i) => [i > 0 && ", ", h("a", { href: link("trace", { id: at }) }, at)]),
      index && ` for ${index}`, held.length > 1 ? " have been stuck for up to " : " has been stuck for ",
      `${duration(Math.max(Date.parse(time) - since, 0))}: `, [reason, remedy].filter(Boolean).join("; "));
  });
}

const inexact = ({ kafka }) =>
  (kafka?.inexact ?? []).map(({ index, field, count: documents, reason }) =>
    h("p.notice", `${count(documents, "document")} stored inexactly in ${index ? `the field ${field} of ${index}` : "other fields"}: ${reason}`));

function partitions({ group, kafka }) {
  const most = kafka.partitions.reduce((n, p) => Math.max(n, p.lag), 1);
  const rows = kafka.partitions.map((p) =>
    h("tr",
      h("td.code", `${p.topic}/${p.partition} `, p.stuck && h("span.badge.bad", "stuck")),
      h("td.quiet", p.owner ?? "nobody"),
      h("td.num", p.committed ?? "–"),
      h("td.num", number(p.lag)),
      h("td.meter", h("div", h(`i.${p.stuck ? "bad" : "good"}`, { style: { width: `${(100 * p.lag) / most}%` } })))));
  return card(["Partitions", h("small", `group ${group}`)], rows.length ? table(["Partition", "Owner", ">Committed", ">Lag", ""], rows) : empty("None of the topics exists."));
}

const indices = (engine) =>
  card("Indices", table(["Index", ">Documents"], engine.indices.map(({ name, documents, missing }) =>
    h("tr",
      h("td.code", missing ? name : h("a", { href: link("search", { q: `_index:"${name}"` }) }, name)),
      h("td.num", missing ? "missing or closed" : number(documents))))));
