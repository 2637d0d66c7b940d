export const number = (n) => n.toLocaleString("en-US", { maximumFractionDigits: n < 10 ? 1 : 0 });

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const position = (at) => (at?.topic ? `${at.topic}/${at.partition}@${at.offset}` : "–");

const two = (n) => String(n).padStart(2, "0");

export function day(time) {
  const t = new Date(time);
  return `${t.getFullYear()}-${two(t.getMonth() + 1)}-${two(t.getDate())}`;
}

export function clock(time) {
  const t = new Date(time);
  return `${two(t.getHours())}:${two(t.getMinutes())}:${two(t.getSeconds())}.${String(t.getMilliseconds()).padStart(3, "0")}`;
}

export const moment = (time) => (time ? `${day(time)} ${clock(time)}` : "–");

// zone names the zone of the times above, as in UTC+02:00.
export function zone(time = Date.now()) {
  const minutes = -new Date(time).getTimezoneOffset();
  return minutes ? `UTC${minutes < 0 ? "-" : "+"}${two(Math.floor(Math.abs(minutes) / 60))}:${two(Math.abs(minutes) % 60)}` : "UTC";
}

export const second = (time) => `${moment(time).slice(0, 19)} ${zone(time)}`;

// withZone adds the reader's zone to a typed time that has none.
export function withZone(text) {
  const [, date, time = "00:00"] = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?$/) ?? [];
  return date ? `${date} ${time}${zone(`${date}T${time}`).slice(3) || "Z"}` : text;
}

export const size = (bytes) => (bytes < 1000 ? count(bytes, "byte") : bytes < 1e6 ? `${number(bytes / 1000)} kB` : `${number(bytes / 1e6)} MB`);

export const keyOf = ({ key, keyIsBase64 }) => (keyIsBase64 ? `base64:${key}` : visible(key ?? "–"));

export function duration(millis) {
  const seconds = Math.round(millis / 1000);
  const pair = (size, unit, subsize, subunit) =>
    `${Math.floor(seconds / size)} ${unit} ${Math.floor((seconds % size) / subsize)} ${subunit}`.replace(/ 0 \w+$/, "");
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (seconds < 60) return `${Number((millis / 1000).toFixed(millis < 10000 ? 2 : 1))} s`;
  if (seconds < 3600) return pair(60, "min", 1, "s");
  return seconds < 172800 ? pair(3600, "h", 60, "min") : pair(86400, "d", 3600, "h");
}

// visible shows the characters that would otherwise hide or reorder text.
export const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
