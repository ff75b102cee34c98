// The sessions, with the buttons that pause, stop and resume them, and the switch for being away.
// Rows keep the order in which they came.

import { admin } from "./api.js";
import { h } from "./dom.js";
import { freezeNotices } from "./freezes.js";
import { badge, button, capital, counted, empty, facts, marked, notice } from "./parts.js";
import { redrawing, refreshing } from "./refreshing.js";
import { HELD, keyOf, steering, targetOf } from "./steering.js";
import { when } from "./time.js";

export async function sessionsPage({ me, live, signal }) {
  const rows = new Map();
  const list = h("ul.stack.sessions");
  const blank = h("div.stack");
  const read = () => Promise.all(["sessions", "holds", "away"].map((path) => admin("GET", path)));
  const { stale, refresh, start } = refreshing(read, draw);
  const unlisted = h("div.problem");
  const drawUnlisted = redrawing(unlisted, (isMissing) => isMissing && notice("That session has not been heard from in the last day."));
  const standing = h("div.stack");
  const drawStanding = redrawing(standing, (holds) => holds.map((hold) => holdNotice(hold, marked(hold.sentence))));
  const drawBlank = redrawing(blank, (isEmpty) => isEmpty && empty("sessions", "No session in the last day", "One appears here with an agent's first call."));
  const isAdmin = me.role === "admin";
  const all = steering({ suffix: " all", what: isAdmin ? "everyone's sessions" : "all your sessions", target: { all: true } }, refresh);
  const away = awaySwitch(refresh);
  let wanted;

  function draw([sessions, holds, absence]) {
    away.update(absence.away);
    drawStanding(holds);
    const listed = new Map(sessions.map((session) => [keyOf(session.caller, session.session), session]));
    for (const [key, row] of rows) {
      if (listed.has(key)) continue;
      row.element.remove();
      rows.delete(key);
    }
    for (const [key, session] of listed) {
      if (!rows.has(key)) {
        rows.set(key, sessionRow(session, refresh));
        list.append(rows.get(key).element);
      }
      rows.get(key).update(session, live.pending.find((ask) => ask.caller === session.caller && ask.session === session.session));
    }
    drawBlank(!rows.size);
    markWanted();
  }

  function markWanted() {
    for (const [key, row] of rows) row.element.ariaCurrent = key === wanted ? "true" : null;
    drawUnlisted(Boolean(wanted) && !rows.has(wanted));
  }

  /** An Ask's page links here with its session in the query. */
  function open(_, query) {
    wanted = query.has("session") && keyOf(query.get("caller"), query.get("session"));
    markWanted();
    rows.get(wanted)?.element.scrollIntoView({ block: "center" });
  }

  await start(3, signal);
  const element = h("div.sheet.narrow",
    h("h1", "Sessions"),
    freezeNotices(signal),
    away.element,
    h("section.card",
      h("h2", isAdmin ? "Everyone's sessions" : "All your sessions"),
      h("p.soft", "Those that start later too. While paused, each call asks. A stop denies calls and open Asks."),
      h("div.steering", all.pause, all.stop, all.resume),
      standing,
    ),
    stale,
    unlisted,
    list,
    blank,
  );
  return { element, open };
}

function sessionRow(first, reload) {
  const buttons = steering({ suffix: "", what: first.name, target: targetOf(first, first.name) }, reload);
  const [state, about, seen, asks, held] = ["span.state", "div", "span", "span", "div.problem"].map((tag) => h(tag));
  const drawState = redrawing(state, badge);
  const drawAbout = redrawing(about, (pairs) => facts(pairs.map(([name, value]) => [name, value && marked(value)])));
  const drawAsks = redrawing(asks, ([count, code]) => (count && code ? h("a", { href: `#/asks/${code}` }, counted(count, "open Ask")) : counted(count, "open Ask")));
  const drawHeld = redrawing(held, (hold) => hold && holdNotice(hold, [`${capital(HELD[hold.kind])} by ${hold.by}`, hold.reason && [": ", marked(hold.reason)]]));

  function update(fresh, oldestAsk) {
    drawState(fresh.state);
    drawAbout([
      ["Task", fresh.task],
      ["Folder", fresh.cwd],
      ["Agent", [fresh.agent, fresh.host].filter(Boolean).join(" on ")],
      ["Caller", fresh.person ? `${fresh.caller}, for ${fresh.person}` : fresh.caller],
    ]);
    seen.textContent = `Last seen ${when(fresh.last_seen)}`;
    drawAsks([fresh.pending, oldestAsk?.code]);
    drawHeld(fresh.hold);
    buttons.follow(fresh.hold?.kind);
  }

  const element = h("li.card",
    h("div.spread", h("h2", first.name), state),
    about,
    h("p.soft", seen, " · ", asks),
    h("div.steering", buttons.pause, buttons.stop, buttons.resume),
    held,
  );
  return { element, update };
}

const holdNotice = (hold, text) => notice([h("span", text), " ", h("span.whole", `(since ${when(hold.at)})`)], hold.kind === "stop" ? "bad" : "warn");

function awaySwitch(reload) {
  let warning = "";
  const warned = h("div.problem", { role: "alert" });
  const drawWarning = redrawing(warned, notice);

  async function flip() {
    const changed = await admin("PUT", "away", { away: toggle.ariaChecked !== "true" });
    warning = changed.warning;
    await reload();
  }

  function update(isAway) {
    toggle.ariaChecked = String(isAway);
    drawWarning(isAway && warning);
  }

  const toggle = button("switch", h("span"), flip, { role: "switch", "aria-label": "I am away" });
  const element = h("section.card",
    h("div.spread", h("h2", "I am away"), toggle),
    h("p.soft", "While this is on, you are told when a turn of your agents ends, and can give the next instruction. Typing at the desk turns it off."),
    warned,
  );
  return { element, update };
}
