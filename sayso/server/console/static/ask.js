// One Ask, whole, with the buttons that answer it. They are bound to its id, and nothing that changes lies above them.

import { outageOver, own } from "./api.js";
import { approving } from "./approving.js";
import { agentsWait, context, deliveries, options, outcome, provenance, request, stakes, votes } from "./ask_parts.js";
import { fill, h } from "./dom.js";
import { endingBadge, wordsFor } from "./kinds.js";
import { empty, explained, facts, icon, marked, notice, reasonBox, toast } from "./parts.js";
import { steadily } from "./presses.js";
import { question } from "./question.js";
import { repeatedly } from "./refreshing.js";
import { countdown, now, setClock, when } from "./time.js";

export function askView({ me, live, drafts, code: name, next, signal }) {
  const back = h("a.back", { href: "#/queue" }, icon("back"), "Queue");
  // Holds what is typed after a D until the Ask has come.
  const early = reasonBox({ class: "unseen", tabindex: -1, "aria-label": "Reason", onkeydown: (event) => event.key === "Enter" && tooEarly() });
  const element = h("article.ask", back, early);
  const state = h("span.state");
  const answer = h("div.answer", { tabindex: -1 });
  const progress = h("div.stack");
  const onward = h("div");
  let ask, controls, drawn;
  let isRetrying = false;
  let asked = 0;
  let answered = 0;

  async function load() {
    const mine = ++asked;
    const reply = await own("GET", `asks/${ask?.id ?? name}`).catch((error) => error);
    if (signal.aborted || mine < answered) return;
    answered = mine;
    if (reply instanceof Error) return fail(reply);
    setClock(reply.now);
    const fresh = JSON.stringify({ ...reply, now: 0 });
    if (fresh === drawn) return;
    drawn = fresh;
    const isFirst = !ask;
    const hasBegunToDeny = document.activeElement === early;
    ask = reply;
    steadily(() => {
      if (isFirst) drawOnce();
      drawChanging();
    });
    if (hasBegunToDeny) controls.aim?.("deny", early.value);
  }

  function fail(error) {
    if (error.isOutage) retry();
    if (ask && ![403, 404].includes(error.status)) return;
    ask = controls = drawn = undefined;
    fill(element, back, empty("cross", "This Ask cannot be shown", error.message));
  }

  async function retry() {
    if (isRetrying) return;
    isRetrying = true;
    await outageOver();
    isRetrying = false;
    if (!signal.aborted) load();
  }

  /** Says whether the key has been given a place. An Ask that is not on the screen yet can take only a reason's start. */
  function aim(choice) {
    if (ask) return controls.aim?.(choice);
    if (!early.isConnected) return false;
    if (choice === "deny") early.focus();
    else tooEarly();
    return true;
  }

  function tooEarly() {
    early.value = "";
    early.blur();
    toast(`${name} is not answered: it was not on the screen yet.`, "bad");
  }

  function drawOnce() {
    controls = ask.options ? question(ask, load, drafts) : approving(ask, load, drafts);
    const title = h("h2", { tabindex: -1 }, marked(ask.title));
    const about = [
      ["Rules", ask.rules.join(", ")],
      ["Requested by", ask.requester],
      ["Not to be answered by", ask.barred.join(", ")],
      ["Route", ask.route],
      ["Session's id", ask.session],
      ["Opened", when(ask.created)],
      ["Deadline", when(ask.deadline)],
    ];
    const label = wordsFor(ask).label || ask.tool;
    fill(
      element,
      back,
      h("div.card.request",
        h("div.spread.meta", h("span.soft", h("code", ask.code), label && ` · ${label}`), state),
        title,
        provenance(ask),
        stakes(ask),
        request(ask),
        ask.explanation && h("p", h("strong", "Why it is risky. "), ask.explanation.why_risky),
        context(ask),
        ask.needs && h("p.soft", `${ask.needs}.`),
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
    if (!isPending) drafts.delete(ask.id);
    fill(state, isPending ? countdown(ask.deadline) : endingBadge(ask));
    const content = !isPending ? outcome(ask) : ask.refusal ? notice(ask.refusal) : controls.element;
    if (content !== answer.firstChild) {
      const focused = document.activeElement;
      const hadFocus = answer.contains(focused);
      fill(answer, content, !isPending && [controls.unsent?.(ask), onward]);
      if (hadFocus) (focused.isConnected ? focused : answer).focus({ preventScroll: true });
    }
    controls.update(ask);
    fill(progress, content !== controls.element && notice(ask.next_step), agentsWait(ask), content !== controls.element && options(ask), votes(ask), deliveries(ask));
    drawOnward();
  }

  function drawOnward() {
    const href = next() ? `#/asks/${next().code}` : "#/queue";
    if (onward.firstChild?.hash !== href) fill(onward, h("a.button.large", { href }, next() ? "Next Ask" : "Back to the queue"));
  }

  live.addEventListener("change", ({ detail: { changed } }) => {
    // A row also comes again when enrolment changes, which may change what this person can do.
    if (changed.some((row) => (ask ? row.id === ask.id : row.code === name.toUpperCase()))) load();
    drawOnward();
  }, { signal });
  // The deadline holds even if no news of it arrives.
  const watch = setInterval(() => {
    if (ask?.state !== "pending" || now() < Date.parse(ask.deadline)) return;
    controls.update(ask);
    load();
  }, 1000);
  signal.addEventListener("abort", () => clearInterval(watch));
  // No news comes of a grant's use or end.
  repeatedly(() => ask?.grant_uses_left && load(), 3, signal);
  load();
  return {
    element,
    aim,
    takeText: () => controls?.takeText?.(),
    takesAnswer: () => Boolean(controls?.send && controls.element.isConnected),
    send: () => controls.send(),
  };
}
