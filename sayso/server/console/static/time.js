// Deadlines are by the gateway's clock, whatever this device's says.

import { h } from "./dom.js";

let skew = 0;

export const setClock = (moment) => (skew = moment - Date.now());
export const now = () => Date.now() + skew;

export function spell(length) {
  let left = Math.max(0, Math.round(length / 1000));
  const terms = Object.entries({ d: 86400, h: 3600, m: 60, s: 1 }).map(([unit, size]) => {
    const count = Math.floor(left / size);
    left %= size;
    return count ? count + unit : "";
  });
  const first = terms.findIndex(Boolean);
  return first < 0 ? "0s" : terms.slice(first, first + 2).join(" ").trim();
}

export function when(moment) {
  const date = new Date(moment);
  const day = date.toDateString() === new Date(now()).toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
}

export function countdown(deadline) {
  const element = h("time.countdown", { datetime: deadline, title: `Until ${when(deadline)}` });
  tick(element);
  return element;
}

function tick(element) {
  const seconds = Math.max(0, Math.ceil((Date.parse(element.dateTime) - now()) / 1000));
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  const text = `${seconds < 3600 ? clock : spell((seconds - (seconds % 60)) * 1000)} left`;
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("urgent", seconds <= 60);
}

setInterval(() => document.hidden || document.querySelectorAll(".countdown").forEach(tick), 1000);
