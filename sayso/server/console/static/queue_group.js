// One session's Asks in the queue, under a heading that can pause it, stop it, or deny them all. None allows them all.
// The heading's height never changes, and rows keep the order in which they came.

import { denyAll } from "./deny_all.js";
import { fill, h } from "./dom.js";
import { endingBadge, wordsFor } from "./kinds.js";
import { isPending } from "./live.js";
import { badge, button, counted, marked } from "./parts.js";
import { bar } from "./presses.js";
import { redrawing } from "./refreshing.js";
import { HELD, sessionLink, steering, targetOf } from "./steering.js";
import { countdown } from "./time.js";

/** A caller's Asks that have no session are a group too. */
export function sessionGroup(first) {
  const items = new Map();
  const name = first.session_name || "No session";
  const what = first.session_name || `${first.caller} with no session`;
  const maySteer = first.may_steer && Boolean(first.session);
  const buttons = steering({ suffix: "", what, target: targetOf(first, name) });
  const deny = button("danger", "Deny all", () => denyAll(what, deniable(), shown), { "aria-label": `Deny all of ${what}` });
  const state = h("span.state");
  const counts = h("p.cut.soft");
  const drawState = redrawing(state, (kind) => kind && badge(HELD[kind]));
  const drawCounts = redrawing(counts, ([open, atStake]) => [counted(open, "open Ask"), atStake > 0 && [", ", h("strong.at-stake", `${atStake} with stakes`)]]);
  const task = h("p.cut.task");
  const drawTask = redrawing(task, (text) => h("span", { title: text }, marked(text)));
  const list = h("ul.asks");
  const heading = h("div.heading",
    h("div.spread", h("h2.cut", maySteer ? h("a", { href: sessionLink(first) }, name) : name), state),
    first.session && task,
    h("p.cut.soft", { title: first.session && first.origin }, first.session ? marked(first.origin) : `From ${first.caller}`),
    counts,
    h("div.steering", maySteer && [buttons.pause, buttons.stop], deny),
  );
  const element = h("div.session", { role: "group", "aria-label": what }, heading, list);
  let shown = () => true;
  let held = null;

  const rows = () => [...items.values()].map((item) => item.row);
  const deniable = () => rows().filter((row) => isPending(row) && !row.only_for);

  function put(row) {
    if (!items.has(row.id)) {
      const link = linkTo(row, Boolean(first.session) && row.origin === first.origin);
      items.set(row.id, { link, element: list.appendChild(h("li", link)) });
    }
    const item = Object.assign(items.get(row.id), { row });
    held = row.held;
    item.element.classList.toggle("closed", !isPending(row));
    fill(item.link.querySelector(".state"), stateOfRow(row));
  }

  function keepOnly(live) {
    for (const [id, item] of items) {
      if (live.has(id)) continue;
      item.element.remove();
      items.delete(id);
    }
  }

  /** `matches` says which rows to show, and `code` is that of the open Ask. */
  function draw(matches, code) {
    shown = matches;
    for (const { row, link, element: line } of items.values()) {
      line.hidden = !matches(row);
      link.ariaCurrent = row.code === code ? "true" : null;
    }
    element.hidden = !rows().some(matches);
    const pending = rows().filter(isPending);
    drawState(held);
    drawCounts([pending.length, pending.filter((row) => row.stakes.length).length]);
    buttons.follow(held);
    bar(deny, !deniable().some(matches));
    drawTask(rows().findLast((row) => row.task)?.task ?? "No task is known");
  }

  const label = [what, first.task.slice(0, 60)].filter(Boolean).join(" · ");
  return { element, label, items, put, keepOnly, draw };
}

function linkTo(row, isOriginInHeading) {
  const lines = [
    h("span.spread", h("strong.cut", row.title), h("span.state")),
    row.denied_before && h("span.cut.at-stake", row.denied_before),
    row.stakes.map((sentence) => h("span.cut.at-stake", sentence)),
    (row.subject || row.glimpse) && h(row.kind === "request" ? "code.cut" : "span.cut", row.subject || row.glimpse),
    h("span.cut.soft", [row.code, row.session_name, wordsFor(row).label, !isOriginInHeading && row.origin].filter(Boolean).join(" · ")),
  ];
  return h("a", { href: `#/asks/${row.code}` }, lines);
}

function stateOfRow(row) {
  if (!isPending(row)) return endingBadge(row);
  const votes = row.quorum > 1 && badge("votes", `${row.votes} of ${row.quorum}`);
  if (row.only_for) return [votes, badge("theirs", `For ${row.only_for}`)];
  if (row.has_voted) return [votes, badge("theirs", "You allowed")];
  return [votes, countdown(row.deadline)];
}
