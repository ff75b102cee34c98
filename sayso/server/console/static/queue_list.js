// The queue's list: a group for each session, the filters, and the person's place in it.

import { h } from "./dom.js";
import { freezeNotices } from "./freezes.js";
import { wordsFor } from "./kinds.js";
import { button, empty, input } from "./parts.js";
import { isOnScreen, steadily } from "./presses.js";
import { sessionGroup } from "./queue_group.js";
import { redrawing } from "./refreshing.js";
import { keyOf } from "./steering.js";

export const isWide = () => matchMedia("(min-width: 860px)").matches;
const topOf = (element) => element.getBoundingClientRect().top;

/** `view` has the filters and the place, and outlasts the page. */
export function queueList(live, view, signal) {
  const groups = new Map();
  const all = h("div");
  const total = h("span.soft");
  const blank = h("div");
  const drawBlank = redrawing(blank, (state) => blankFor(state, showAll));
  const filter = input({ type: "search", placeholder: "Filter", "aria-label": "Filter the queue", value: view.text, oninput: refilter });
  const sessions = h("select", { "aria-label": "Show one session", onchange: refilter });
  const clear = button("small", "Clear closed", () => live.tidy());
  const top = h("div.top", h("div.spread", h("p.title", "Queue ", total), clear), h("div.choices", filter, sessions));
  const element = h("section.list", { "aria-label": "Queue" }, top, freezeNotices(signal), all, blank);
  // The Ask that is open, or else the one that was. J and K go on from it.
  let cursor = "";

  const items = () => [...groups.values()].flatMap((group) => [...group.items.values()]);
  const itemAtCursor = () => items().find((item) => item.row.code === cursor);
  const scroller = () => (isWide() ? element : document.scrollingElement);

  function matches(row) {
    if (view.session && view.session !== keyOf(row.caller, row.session)) return false;
    const words = [row.code, wordsFor(row).label, row.title, row.stakes, row.denied_before, row.subject, row.glimpse, row.origin, row.session_name, row.session, row.task];
    return words.join(" ").toLowerCase().includes(view.text.trim().toLowerCase());
  }

  function take(changed) {
    for (const row of changed) {
      const key = keyOf(row.caller, row.session);
      if (!groups.has(key)) {
        groups.set(key, sessionGroup(row));
        all.append(groups.get(key).element);
      }
      groups.get(key).put(row);
    }
    for (const [key, group] of groups) {
      group.keepOnly(live.rows);
      if (group.items.size) continue;
      group.element.remove();
      groups.delete(key);
    }
    drawSessions();
    draw();
  }

  /** The options are changed one by one, since the person may have them open. The chosen one always stays. */
  function drawSessions() {
    const labels = new Map([["", "All sessions"], ...[...groups].map(([key, group]) => [key, group.label])]);
    if (!labels.has(view.session)) labels.set(view.session, view.sessionLabel);
    for (const option of [...sessions.options]) if (!labels.delete(option.value)) option.remove();
    for (const [value, label] of labels) sessions.append(h("option", { value, selected: value === view.session }, label));
  }

  function draw() {
    const shown = new Set([...live.rows.values()].filter(matches).map((row) => row.id));
    for (const group of groups.values()) group.draw((row) => shown.has(row.id), live.pinned);
    const waiting = live.waiting.length;
    total.textContent = waiting ? `${waiting.toLocaleString()} waiting` : "";
    clear.classList.toggle("absent", !live.spent.length);
    element.classList.toggle("vacant", !live.rows.size);
    drawBlank({ isLoaded: live.isLoaded, count: live.rows.size, hidden: live.rows.size - shown.size });
  }

  function refilter() {
    view.text = filter.value;
    view.session = sessions.value;
    view.sessionLabel = sessions.selectedOptions[0].textContent;
    cursor = live.pinned;
    draw();
  }

  function showAll() {
    filter.value = "";
    sessions.value = "";
    steadily(refilter);
  }

  /** The nearest row after the cursor, or before it, that the filters show and `wanted` takes. It wraps round. */
  function beside(step, wanted) {
    const rows = items().map((item) => item.row);
    if (step < 0) rows.reverse();
    const at = rows.findIndex((row) => row.code === cursor);
    const round = [...rows.slice(at + 1), ...rows.slice(0, at + 1)];
    return round.find((row) => matches(row) && wanted(row) && row.code !== live.pinned);
  }

  const first = (wanted) => items().map((item) => item.row).find((row) => matches(row) && wanted(row));

  function select(code) {
    cursor = code;
    live.pinned = code;
    draw();
    itemAtCursor()?.link.scrollIntoView({ block: "nearest" });
  }

  /** By rows, and not by how far it is scrolled, since Asks come and go meanwhile. */
  function keepPlace() {
    const shown = items().filter((item) => item.link.offsetHeight && topOf(item.link) >= 0);
    view.place = { scroll: scroller().scrollTop, tops: new Map(shown.map((item) => [item.row.id, topOf(item.link)])) };
  }

  function comeBack() {
    const wasOnScreen = live.pinned && isWide();
    live.pinned = "";
    draw();
    if (view.place && !wasOnScreen) restorePlace(view.place);
    const link = itemAtCursor()?.link;
    if (link && !isOnScreen(link.getBoundingClientRect())) link.scrollIntoView({ block: "center" });
  }

  function restorePlace({ scroll, tops }) {
    scroller().scrollTop = scroll;
    const known = items().filter((item) => tops.has(item.row.id) && item.link.offsetHeight);
    const anchor = known.find((item) => item.row.code === cursor) ?? known[0];
    if (anchor) scroller().scrollTop += topOf(anchor.link) - tops.get(anchor.row.id);
  }

  take([...live.rows.values()]);
  live.addEventListener("change", (event) => steadily(() => take(event.detail.changed)), { signal });
  signal.addEventListener("abort", () => (live.pinned = ""));
  return { element, filter, beside, first, select, keepPlace, comeBack };
}

function blankFor({ isLoaded, count, hidden }, showAll) {
  if (!isLoaded) return null;
  if (!count) return empty("check", "Nothing is waiting for you", "An Ask appears here the moment that an agent needs an answer.");
  if (!hidden) return null;
  const said = hidden === count ? "No Ask matches the filter." : `The filter hides ${hidden.toLocaleString()} more.`;
  return h("div.spread.padded", h("p.soft", said), button("small", "Show all", showAll));
}
