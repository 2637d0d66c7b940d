import { h, svg } from "./dom.js";
import { clock, count, day, duration, number, zone } from "./format.js";

// ceiling returns a round number, whose half is whole too, at or above the value.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return [1, 2, 3, 4, 6, 8, 10].map((n) => n * power).find((n) => n >= value);
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

const frame = (label, top, ticks, plot) =>
  h("div.chart", { role: "img", "aria-label": label },
    h("div.y", [top, top / 2, 0].map((value) => h("span", compact.format(value)))),
    h("div.plot", plot),
    h("div.x", ticks.map((tick) => h("span", tick))));

export const stretched = (...children) => svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, children);

export function messagesChart({ bars, barSeconds }) {
  const total = (bar) => bar.stored + bar.rescued + bar.deadLettered;
  const top = ceiling(Math.max(...bars.map(total)));
  const part = (tone, n) => n > 0 && h(`i.${tone}`, { style: { height: `${(100 * n) / top}%` } });
  const columns = bars.map((bar) =>
    h("div.column", { title: `${day(bar.from)} ${clock(bar.from).slice(0, 8)}\n${number(bar.stored)} stored\n${number(bar.rescued)} rescued\n${number(bar.deadLettered)} dead-lettered` },
      part("good", bar.stored), part("warn", bar.rescued), part("bad", bar.deadLettered)));
  const tick = (bar) => (barSeconds > 3600 ? day(bar.from) : clock(bar.from).slice(0, 5));
  const sum = count(bars.reduce((n, bar) => n + total(bar), 0), "document");
  return [
    frame(`${sum} in this period`, top, [tick(bars[0]), tick(bars[bars.length / 2]), "now"], columns),
    h("p.legend", h("span.good", "stored"), h("span.warn", "rescued"), h("span.bad", "dead-lettered"), h("em", `${sum}, ${duration(barSeconds * 1000)} a bar, times in ${zone()}`)),
  ];
}

// lagChart draws samples of {time, lag}, the newest at the right edge.
export function lagChart(samples) {
  const last = samples.at(-1);
  const minutes = Math.max(Math.ceil((last.time - samples[0].time) / 60000), 1);
  const top = ceiling(Math.max(...samples.map((sample) => sample.lag)));
  const points = samples.map(({ time, lag }) => [100 - (100 * (last.time - time)) / (minutes * 60000), 100 - (100 * lag) / top]);
  return [
    frame(`The lag is ${number(last.lag)}`, top, [`${minutes} min ago`, "now"], [
      stretched(
        svg("polygon", { class: "area", points: [[points[0][0], 100], points, [100, 100]].join() }),
        svg("polyline", { class: "line", points: points.join() })),
      h("b.latest", { style: { top: `${points.at(-1)[1]}%` } }),
    ]),
    h("p.legend", h("em", "Messages still to be stored, since this page was opened")),
  ];
}
