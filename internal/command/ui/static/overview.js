import { ask, link } from "./address.js";
import { lagChart, messagesChart } from "./charts.js";
import { advice, card, caveats, empty, h, patch, problem, show, table } from "./dom.js";
import { count, duration, number } from "./format.js";
import { age, isOld, watch } from "./live.js";

const periods = ["15m", "1h", "24h", "7d", "30d"];
const keptMillis = 15 * 60000;
// The lag so far, by pipeline.
const lags = new Map();

const each = (status) => (status ? status.pipelines ?? [status] : []);

export const overview = {
  title: "Overview",
  async fill(into, { period = "1h", pipeline }, signal) {
    // Each kind of notice has a place of its own, so that one does not move another from under the reader's selection.
    const [fromKafka, fromEngine, next, figures] = [h("div.view"), h("div.view"), h("div.view"), h("div.view")];
    const [messages, lag, details] = [h("div"), h("div"), h("div.pair")];
    const choices = h("span.choices", periods.map((p) => h("a", { href: link("overview", { period: p }), "aria-current": p === period && "true" }, p)));
    show(into, fromKafka, fromEngine, next, figures, h("div.pair", card(["Messages over time", choices], messages), card("Lag", lag)), details);

    const histogram = watch(10000, signal, () => ask("histogram", { period }, signal), () => {
      const { value } = histogram;
      patch(messages, age(histogram, "The engine"), value && [caveats(value), value.bars.length > 0 && h(isOld(histogram) ? "div.old" : "div", messagesChart(value))]);
    });
    const progress = watch(3000, signal, async () => {
      const status = await ask("status", { of: "kafka" }, signal);
      const [kafka, time] = [together(each(status)), Date.parse(status.time)];
      if (kafka) lags.set(pipeline, [...(lags.get(pipeline) ?? []).filter((sample) => time - sample.time < keptMillis), { time, lag: kafka.lag }]);
      return status;
    }, draw);
    const holdings = watch(3000, signal, () => ask("status", { of: "engine" }, signal), draw);

    function draw() {
      const [kafka, engine] = [together(each(progress.value)), holdings.value?.engine];
      const fade = (state, ...elements) => elements.flat().map((element) => (isOld(state) && element?.classList?.add("old"), element));
      const notices = ({ value }) => each(value).map((one) => troubles(one, value.pipelines ? `Pipeline ${one.pipeline}: ` : ""));
      patch(fromKafka, notices(progress), age(progress, "Kafka"));
      patch(fromEngine, age(holdings, "The engine"), notices(holdings), engine && caveats(engine));
      patch(next, advice([progress, holdings].flatMap(({ value }) => each(value)).flatMap((one) => one.next ?? [])));
      patch(figures, h("div.tiles", kafka && fade(progress, kafkaTiles(kafka)), engine && fade(holdings, engineTiles(engine))));
      patch(lag, kafka ? fade(progress, lagChart(lags.get(pipeline))) : empty(progress.value ? "Kafka does not answer." : "Waiting for Kafka…"));
      const several = progress.value?.pipelines;
      patch(details,
        fade(isOld(holdings) && several ? holdings : progress, several ? pipelineList(several, holdings.value?.pipelines) : kafka && partitions(progress.value)),
        engine && fade(holdings, indices(engine)));
    }
  },
};

function troubles(status, about) {
  const { kafka } = status;
  const stopped = kafka?.lag > 0 && isStopped(kafka) && h("p.notice.bad", `No instance is running, and the lag is ${number(kafka.lag)}.`);
  const notices = [...stuck(status), stopped, ...(status.problems ?? []).map(problem), ...inexact(status)].filter(Boolean);
  for (const notice of notices) notice.prepend(about);
  return notices;
}

const isStopped = ({ instances, ownersUnknown }) => instances === 0 && !ownersUnknown;

// together sums up the pipelines that Kafka answered for. They have caught up when the last one has.
function together(pipelines) {
  const all = pipelines.map(({ kafka }) => kafka).filter(Boolean);
  const sum = (value) => all.reduce((n, kafka) => n + value(kafka), 0);
  const waits = all.map(({ rates }) => rates?.catchUpSeconds);
  return all.length === 0 ? undefined : {
    lag: sum(({ lag }) => lag),
    unknown: pipelines.length - all.length,
    stuck: all.some(({ partitions: own }) => own.some((p) => p.stuck)),
    abandoned: all.some((kafka) => kafka.lag > 0 && isStopped(kafka)),
    ownersUnknown: all.some(({ ownersUnknown }) => ownersUnknown),
    instances: Math.max(...all.map(({ instances }) => instances)),
    rates: all.every(({ rates }) => rates) && { consumed: sum(({ rates }) => rates.consumed), catchUpSeconds: waits.includes(null) ? null : Math.max(...waits) },
  };
}

const pipelineList = (pipelines, holdings) =>
  card("Pipelines", table(["Pipeline", ">Instances", ">Lag", ">Rescued", ">Dead letters"], pipelines.map(({ pipeline, group, kafka }, i) =>
    h("tr",
      h("td.code.name", h("a", { href: link("overview", { pipeline }) }, pipeline), " ",
        group && kafka && isStopped(kafka) && h("span.badge.bad", "not running"), kafka?.partitions.some((p) => p.stuck) && h("span.badge.bad", "stuck")),
      [kafka?.instances, kafka?.lag, holdings?.[i].engine?.rescued.total, holdings?.[i].engine?.deadLetters.total]
        .map((n, column) => h(column ? "td.num" : "td.num.roomy", n === undefined ? "–" : number(n))))), "pipelines"));

function catchUp({ lag, rates, unknown, abandoned, stuck: isStuck }) {
  if (unknown) return `without ${count(unknown, "pipeline")}`;
  if (abandoned) return "waiting for an instance";
  if (isStuck) return "stuck";
  if (lag === 0 || rates?.catchUpSeconds === 0) return "caught up";
  if (!rates) return "measuring…";
  return rates.catchUpSeconds === null ? "not catching up" : `catches up in ${duration(rates.catchUpSeconds * 1000)}`;
}

const tile = (label, value, note, href, tone = "plain") =>
  h(`${href ? "a" : "div"}.card.tile.${tone}`, { href }, h("span", label), h("strong", value), h("small", note));

function kafkaTiles(kafka) {
  const running = kafka.instances ? `${count(kafka.instances, "instance")} running` : isStopped(kafka) ? "no instance running" : "instances unknown";
  return [
    tile("Lag", number(kafka.lag), catchUp(kafka), null, kafka.abandoned || kafka.stuck ? "bad" : "plain"),
    tile("Throughput", kafka.rates && !isStopped(kafka) ? `${number(kafka.rates.consumed)}/s` : "–", running),
  ];
}

function engineTiles(engine) {
  const tally = (label, { total, reasons }, tone, only) =>
    tile(label, number(total), engine.partial ? "or more" : total ? count(reasons.length, "reason") : "none", link("dead-letters", { only }), total ? tone : "plain");
  return [
    tile("Documents", number(engine.indices.reduce((n, index) => n + index.documents, 0)), "in the bridge's open indices", link("search")),
    tally("Rescued", engine.rescued, "warn", "rescued"),
    tally("Dead letters", engine.deadLetters, "bad"),
  ];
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
      h("span", duration(Math.max(Date.parse(time) - since, 0))), ": ", [reason, remedy].filter(Boolean).join("; "));
  });
}

const inexact = ({ kafka }) =>
  (kafka?.inexact ?? []).map(({ index, field, count: documents, reason }) =>
    h("p.notice", `${count(documents, "document")} stored inexactly in ${index ? `the field ${field} of ${index}` : "other fields"}: ${reason}`));

function partitions({ group, kafka }) {
  const most = kafka.partitions.reduce((n, p) => Math.max(n, p.lag), 1);
  const rows = kafka.partitions.map((p) =>
    h("tr",
      h("td.code.name", `${p.topic}/${p.partition} `, p.stuck && h("span.badge.bad", "stuck")),
      h("td.quiet.roomy", p.owner ?? (kafka.ownersUnknown ? "unknown" : "nobody")),
      h("td.num.roomy", p.committed ?? "–"),
      h("td.num", number(p.lag)),
      h("td.meter.roomy", h("div", h(`i.${p.stuck ? "bad" : "good"}`, { style: { width: `${(100 * p.lag) / most}%` } })))));
  return card(["Partitions", h("small", `group ${group}`)], rows.length ? table(["Partition", "Owner", ">Committed", ">Lag", ""], rows, "partitions") : empty("None of the topics exists."));
}

const indices = (engine) =>
  card("Indices", table(["Index", ">Documents"], engine.indices.map(({ name, documents, missing, closed }) =>
    h("tr",
      h("td.code.name", missing ? name : h("a", { href: link("search", { q: `_index:"${name}"` }) }, name)),
      h("td.num", closed ? "closed" : missing ? "missing or closed" : number(documents))))));
