// One Ask, whole, with the buttons that answer it. They are bound to its id, and nothing that changes lies above them.

import { admin, own } from "./api.js";
import { fill, h } from "./dom.js";
import { badge, button, capital, code, counted, empty, excerpts, explained, facts, field, icon, marked, notice, outside, select, toneOf } from "./parts.js";
import { countdown, now, setClock, spell, when } from "./time.js";

// So that the second half of a double tap, meant for what was here before, answers nothing.
const SETTLING = 600;
const GRANTS = [900, 3600, 14400, 28800];
const SIGNS = { added: "+", removed: "−", same: " ", note: " " };
const REACH = { sent: "Sent", waiting: "Sending", failed: "Failed", nobody: "Nobody there" };

export function askView({ me, live, code: name, next, signal }) {
  const back = h("a.back", { href: "#/queue" }, icon("back"), "Queue");
  const element = h("article.ask", back);
  const state = h("span.state");
  const answer = h("div.answer", { tabindex: -1 });
  const progress = h("div.stack");
  const onward = h("div");
  let ask, controls;

  async function load() {
    try {
      const fresh = await own("GET", `asks/${ask?.id ?? name}`);
      if (signal.aborted || fresh.revision < ask?.revision) return;
      setClock(fresh.now);
      const isFirst = !ask;
      ask = fresh;
      if (isFirst) drawOnce();
      drawChanging();
    } catch (error) {
      if (ask && ![403, 404].includes(error.status)) return;
      ask = controls = undefined;
      fill(element, back, empty("cross", "This Ask cannot be shown", error.message));
    }
  }

  function drawOnce() {
    controls = answering(ask, load);
    const title = h("h2", { tabindex: -1 }, marked(ask.title));
    const about = [
      ["Rules", ask.rules.join(", ")],
      ["Requested by", ask.requester],
      ["Not to be answered by", ask.barred.join(", ")],
      ["Route", ask.route],
      ["Session", ask.session],
      ["Opened", when(ask.created)],
      ["Deadline", when(ask.deadline)],
    ];
    const needs = (ask.group || ask.quorum > 1) && `Needs ${ask.quorum} ${ask.group ? `from ${ask.group}` : "people"}.`;
    fill(
      element,
      back,
      h("div.card.request",
        h("div.spread.meta", h("span.soft", h("code", ask.code), ask.tool && ` · ${ask.tool}`), state),
        h("div", title, h("p.soft", ask.origin)),
        stakes(ask),
        request(ask),
        ask.explanation && h("p", h("strong", "Why it is risky. "), ask.explanation.why_risky),
        needs && h("p.soft", needs),
        answer,
      ),
      progress,
      h("section.card", h("h3", "Details"), ask.explanation && explained(ask.explanation, "why_risky"), facts(about),
        me.role === "admin" && h("p", h("a", { href: `#/activity/${ask.code}` }, "See its timeline")),
      ),
    );
    if (!document.activeElement.matches("input")) title.focus({ preventScroll: true });
  }

  function drawChanging() {
    const isPending = ask.state === "pending";
    fill(state, isPending ? countdown(ask.deadline) : badge(ask.state));
    const content = !isPending ? outcome(ask) : ask.refusal ? notice(ask.refusal) : controls.element;
    if (content !== answer.firstChild) {
      const hadFocus = answer.contains(document.activeElement);
      fill(answer, content, !isPending && onward);
      if (hadFocus) answer.focus({ preventScroll: true });
    }
    controls.update(ask);
    fill(progress, votes(ask), deliveries(ask));
    drawOnward();
  }

  function drawOnward() {
    const href = next() ? `#/asks/${next().code}` : "#/queue";
    if (onward.firstChild?.hash !== href) fill(onward, h("a.button.large", { href }, next() ? "Next Ask" : "Back to the queue"));
  }

  live.addEventListener("change", ({ detail: { changed } }) => {
    const row = changed.find((each) => (ask ? each.id === ask.id : each.code === name.toUpperCase()));
    if (row && (row.revision !== ask?.revision || row.state !== ask.state)) load();
    drawOnward();
  }, { signal });
  // The deadline holds even if no news of it arrives.
  const watch = setInterval(() => {
    if (ask?.state !== "pending" || now() < Date.parse(ask.deadline)) return;
    controls.update(ask);
    load();
  }, 1000);
  signal.addEventListener("abort", () => clearInterval(watch));
  load();
  return { element, aim: (choice) => controls?.aim(choice) };
}

function stakes(ask) {
  return ask.stakes && h("div.notice.warn.stakes", h("strong", "At stake"), ask.stakes.map((sentence) => h("p", marked(sentence))));
}

function request(ask) {
  // In a file tool's call, the fields are Sayso's own notes. They say how to read what follows.
  const areNotes = Boolean(ask.diff);
  const named = (pairs) => facts(pairs.map(([name, value]) => [name, h("code", marked(value))]));
  return [
    ask.diff && named(ask.diff.inputs),
    areNotes && ask.fields.map(([name, value]) => notice([h("strong", `${name}. `), marked(value)])),
    ask.diff ? diff(ask.diff.runs) : ask.detail && code(ask.detail),
    excerpts(ask.excerpts),
    !areNotes && named(ask.fields),
    ask.link && h("p", outside(ask.link)),
  ];
}

function diff(runs) {
  const tags = { added: "ins", removed: "del" };
  const line = (kind, text) => h(`${tags[kind] ?? "span"}.${kind}`, h("span.sign", SIGNS[kind]), h("span", marked(text)));
  return h("pre.code.diff", runs.map(({ kind, lines }) => lines.split("\n").map((text) => line(kind, text))));
}

function answering(first, reload) {
  let ask = first;
  let isSettled = false;
  let isBusy = false;
  let isAimed = false;
  const said = h("div.problem", { role: "alert" });
  const counts = h("div.problem");
  const reason = h("input", { maxlength: 1000, autocomplete: "off", enterkeyhint: "send", placeholder: "The agent reads this" });
  const deny = button("deny.large", [icon("cross"), "Deny"], () => vote(deny, { choice: "deny", reason: reason.value }));
  const allow = button("allow.large", [icon("check"), "Allow"], () => vote(allow, { choice: "allow" }), { onblur: () => (isAimed &&= document.activeElement === allow) });
  const length = ask.offer && grantLengths(ask.offer);
  const grant = button("plain", "Allow and grant", () => vote(grant, { choice: "allow", grant: Number(length.value) }));

  async function vote(pressed, body) {
    if (pressed.ariaDisabled === "true") return;
    isBusy = true;
    update(ask);
    fill(said);
    await admin("POST", `asks/${ask.id}/votes`, body).catch((error) => fill(said, notice(error.message, "bad")));
    await reload();
    isBusy = false;
    update(ask);
  }

  function update(fresh) {
    ask = fresh;
    const isShut = !isSettled || isBusy || now() >= Date.parse(ask.deadline);
    deny.ariaDisabled = String(isShut);
    allow.ariaDisabled = grant.ariaDisabled = String(isShut || ask.has_voted);
    fill(counts, ask.has_voted && notice(`Your Allow is counted: ${ask.votes.length} of ${ask.quorum}. You can still deny.`, "good"));
  }

  function aim(choice) {
    (choice === "allow" ? allow : reason).focus();
    isAimed = choice === "allow";
  }

  const onkeydown = (event) => {
    // Only Enter completes an A. A space would press the button too, and "a " begins many a sentence.
    if (isAimed && event.key.length === 1) element.parentElement.focus({ preventScroll: true });
    if (event.key !== "Enter" || event.isComposing) return;
    if (event.repeat) event.preventDefault();
    else if (event.target === reason) deny.click();
  };
  const element = h("div.stack", { onkeydown },
    h("div.choices", deny, allow),
    field("Reason to deny", reason, "(optional)"),
    length && h("details",
      h("summary", "Allow for a while"),
      h("p.soft", `A grant also covers this exact call, in this folder, for this caller${ask.session ? " and session" : ""}, up to ${counted(ask.offer.uses, "more time")}.`),
      h("div.inline", length, grant),
    ),
    counts,
    said,
  );
  setTimeout(() => {
    isSettled = true;
    update(ask);
  }, SETTLING);
  return { element, update, aim };
}

function grantLengths({ longest_seconds: longest }) {
  const options = [...GRANTS.filter((each) => each < longest), longest].map((each) => [each, `For ${spell(each * 1000)}`]);
  return select({ "aria-label": "How long the grant lasts" }, options, Math.min(3600, longest));
}

function outcome(ask) {
  const choice = { allowed: "allow", denied: "deny" }[ask.state];
  const people = ask.votes.filter((vote) => vote.choice === choice).map((vote) => vote.person).join(", ");
  return h(`div.notice.outcome.${toneOf(ask.state)}`, { role: "status" },
    h("strong", `${capital(ask.state)}${people && ` by ${people}`} at ${when(ask.state === "expired" ? ask.deadline : ask.closed)}`),
    !choice && h("p", ask.tool ? "It did not run." : "It was not allowed."),
    ask.reason && h("p", marked(ask.reason)),
    ask.grant && h("p", `Granted until ${when(ask.grant.expires_at)}. `, h("a", { href: "#/grants" }, "See grants")),
  );
}

const entry = (mark, ...text) => h("li.entry", mark, h("div", text));

function votes(ask) {
  const rows = ask.votes.map((vote) =>
    entry(badge(vote.choice), h("strong", vote.person), h("span.soft", ` on ${vote.channel} at ${when(vote.at)}`), vote.reason && h("p", vote.reason)),
  );
  return (rows.length > 0 || ask.escalated) && h("section.card", h("h3", "Votes"), notice(ask.escalated && `Escalated: ${ask.escalated} can answer too.`), h("ul.rows", rows));
}

function deliveries(ask) {
  const rows = ask.deliveries.map(({ channel, status, to, problem }) =>
    entry(badge(status, REACH[status]), h("strong", channel), to.some(Boolean) && h("span.soft", ` to ${to.join(", ")}`), problem && h("p", problem)),
  );
  return rows.length > 0 && h("section.card", h("h3", "Deliveries"), h("ul.rows", rows));
}
