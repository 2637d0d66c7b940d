// Figures that are asked for again and again, and that say so when they are old.
import { h } from "./dom.js";
import { duration, second } from "./format.js";

// An answer may take this long before the one before it counts as old.
const patience = 4000;

// watch asks now and then again, for as long as the view is shown. It calls draw after each answer, and each second while one is overdue.
export function watch(millis, signal, question, draw) {
  const state = { value: null, at: null, error: null, late: false };
  async function round() {
    if (signal.aborted) return;
    if (!document.hidden || !state.at) {
      const overdue = (state.at ?? Date.now()) + (state.at ? millis : 0) + patience;
      const check = () => {
        state.late = Date.now() >= overdue;
        if (state.late) draw();
      };
      const timer = setInterval(check, 1000);
      if (state.at) check(); // a tab that was hidden comes back with old figures
      try {
        Object.assign(state, { value: await question(), at: Date.now(), error: null });
      } catch (error) {
        state.error = error;
      }
      clearInterval(timer);
      state.late = false;
      if (!signal.aborted) draw();
    }
    setTimeout(round, document.hidden ? 500 : millis);
  }
  round();
  return state;
}

export const isOld = ({ error, late }) => Boolean(error) || late;

// age says what is wrong with a server's figures, if anything.
export const age = (state, server) =>
  isOld(state) && h("p.notice.bad", { role: "status" },
    state.error ? `${state.error.message.trim().replace(/\.$/, "")}. ` : `${server} does not answer yet. `,
    state.at && [`The faded figures are from ${second(state.at)}, `, h("span", duration(Math.round((Date.now() - state.at) / 1000) * 1000)), " ago."]);
