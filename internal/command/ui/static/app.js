import { ask, go, here, link } from "./address.js";
import { advice, empty, h, problem, show } from "./dom.js";
import { deadLetters } from "./letters.js";
import { openMessage } from "./message.js";
import { overview } from "./overview.js";
import { search } from "./search.js";
import { trace } from "./trace.js";

// A view has a title, an optional form, and a function that fills an element.
const views = new Map(Object.entries({ overview, search, trace, "dead-letters": deadLetters }));
const nowhere = { title: "Not found", fill: async (into) => show(into, empty("There is no such view.")) };

const main = document.querySelector("main");
const dialog = document.querySelector("dialog");
const chooser = document.querySelector("#pipeline");
const about = ask("about", { pipeline: "" }).catch(() => ({ pipelines: [] })); // the view says that nothing answers
// stacked is set while the entry before an open message's is the view beneath it.
let shown, leaving, stacked;

function render() {
  const { view: name, params, opened } = here();
  stacked = opened && shown === link(name, params);
  if (shown !== link(name, params)) {
    shown = link(name, params);
    enter(name, params);
  }
  if (opened) openMessage(dialog, opened);
  else dialog.close();
}

function enter(name, params) {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const view = views.get(name) ?? nowhere;
  document.title = [params.id ?? params.q, view.title, "kebridge"].filter(Boolean).join(" · ");
  for (const tab of document.querySelectorAll("nav a")) {
    tab.hash = link(tab.hash.match(/[\w-]+/)[0]);
    tab.ariaCurrent = tab.hash === link(name) ? "page" : null;
  }
  chooser.value = params.pipeline ?? "";

  const content = h("div.view", { "aria-busy": "true" }, h("p.loading", "Loading…"));
  // A form that has just been sent stays, with its caret and whatever was typed since.
  const sent = main.querySelector("form");
  if (sent?.dataset.sent === shown) main.lastChild.replaceWith(content);
  else {
    main.replaceChildren(h("h1.unseen", view.title), view.form?.(params) ?? "", content);
    if (Object.keys(params).every((key) => key === "pipeline")) main.querySelector("input")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  const slow = setTimeout(() => content.querySelector(".loading")?.replaceWith(h("p.notice.bad", { role: "status" }, "There is no answer yet. Kafka or the engine is slow, or away.")), 4000);
  view.fill(content, params, signal)
    .catch(async (error) => {
      if (signal.aborted) return;
      const { check } = await about;
      show(content, problem(error.message), error.unanswered && check && advice([check]));
    })
    .finally(() => {
      clearTimeout(slow);
      content.removeAttribute("aria-busy");
    });
}

const again = () => enter(here().view, here().params);
addEventListener("hashchange", render);
addEventListener("again", again);
addEventListener("click", (event) => event.target.closest("a")?.href === location.href && !event.ctrlKey && !event.metaKey && again());
dialog.addEventListener("close", () => {
  if (dialog.open || !here().opened) return;
  if (stacked) history.back();
  else history.replaceState(null, "", shown);
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || dialog.open || event.target.matches("input, select")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (event.key === "/") {
    event.preventDefault();
    if (main.querySelector("input")) main.querySelector("input").select();
    else location.hash = link("search");
  } else if (step) {
    const rows = [...main.querySelectorAll("a.open")];
    rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
  }
});

chooser.addEventListener("change", () => go(here().view, { ...here().params, pipeline: chooser.value, after: "" }));
about.then(({ pipelines: names }) => {
  show(chooser, h("option", { value: "" }, "All pipelines"), names.map((name) => h("option", name)));
  chooser.value = here().params.pipeline ?? "";
  chooser.hidden = names.length < 2;
});

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";
document.querySelector("#theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
  root.style.colorScheme = next === system ? "" : next;
  localStorage.setItem("theme", root.style.colorScheme);
});

render();
