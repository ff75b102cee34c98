// The parts of an Ask's page that are only read.

import { h } from "./dom.js";
import { ending, wordsFor } from "./kinds.js";
import { badge, code, counted, excerpts, facts, marked, notice, outside, toneOf } from "./parts.js";
import { optionText } from "./question.js";
import { sessionLink } from "./steering.js";
import { when } from "./time.js";

const SIGNS = { added: "+", removed: "−", same: " ", note: " " };
const REACH = { sent: "Sent", waiting: "Sending", failed: "Failed", nobody: "Nobody there" };

export function stakes(ask) {
  return ask.stakes && h("div.notice.warn.stakes", h("strong", "At stake"), ask.stakes.map((sentence) => h("p", marked(sentence))));
}

/** What Sayso vouches for, in a frame that no text of the caller's gets. */
export function provenance(ask) {
  const exact = (text) => text && h("code", marked(text));
  const proven = ask.proven && [["Workload", ask.caller], ["Requested by", ask.requester], ...Object.entries(ask.proven)];
  return [
    ask.denials.map((sentence) => h("p.notice.bad.denied-before", marked(sentence))),
    (ask.subject || proven) && h("div.stack.provenance",
      ask.subject && h("div", h("strong", ask.subject_label), h("p", exact(ask.subject))),
      proven && h("div", h("strong", "Proven by its identity token"), facts(proven.map(([claim, value]) => [claim, exact(value)]))),
    ),
  ];
}

export function request(ask) {
  // In a file tool's call, the fields are Sayso's own notes. They say how to read what follows.
  const areNotes = Boolean(ask.diff);
  const named = (pairs) => facts(pairs.map(([name, value]) => [name, h("code", marked(value))]));
  // The detail beside a file comes with a label of its own.
  const isToBeLabelled = !ask.tool && (ask.subject || ask.proven) && !ask.excerpts.length;
  const saysMore = (ask.detail && !ask.file) || ask.fields.length > 0 || ask.link;
  const label = isToBeLabelled && saysMore && h("p.soft", "The caller's own word, like the title:");
  return [
    ask.file ? h(ask.file.shown ? "p.soft" : "p.notice.warn", marked(ask.about_file)) : label,
    ask.diff && named(ask.diff.inputs),
    areNotes && ask.fields.map(([name, value]) => notice([h("strong", `${name}. `), marked(value)])),
    ask.diff ? diff(ask.diff.runs) : body(ask),
    ask.file && label,
    excerpts(ask.excerpts),
    !areNotes && named(ask.fields),
    ask.link && h("p", outside(ask.link)),
  ];
}

/** What an agent wrote for its person is prose. Anything else may be a command. */
function body(ask) {
  if (!ask.detail) return null;
  if (!ask.kind) return code(ask.detail);
  const text = h("pre.code.prose", marked(ask.detail));
  return ask.kind === "turn" ? h("div", h("p.soft", "The agent's last message"), text) : text;
}

export function context(ask) {
  const text = (value) => value && marked(value);
  const session = ask.session_name && [ask.session_name, ask.may_steer && [" · ", h("a", { href: sessionLink(ask) }, "Pause or stop it")]];
  return h("div.stack.context",
    facts([
      ["Project", text(ask.project)],
      ["Branch", text(ask.branch)],
      ["Session", session],
      ["Task", text(ask.task)],
      ["Agent's claim", ask.claim && [h("q", marked(ask.claim)), h("span.soft", " (not checked)")]],
    ]),
    h("p.soft", ask.origin),
  );
}

function diff(runs) {
  const tags = { added: "ins", removed: "del" };
  const line = (kind, text) => h(`${tags[kind] ?? "span"}.${kind}`, h("span.sign", SIGNS[kind]), h("span", marked(text)));
  return h("pre.code.diff", runs.map(({ kind, lines }) => lines.split("\n").map((text) => line(kind, text))));
}

export function outcome(ask) {
  const choice = { allowed: "allow", denied: "deny" }[ask.state];
  const people = ask.votes.filter((vote) => vote.choice === choice).map((vote) => vote.person).join(", ");
  return h(`div.notice.outcome.${toneOf(ask.state)}`, { role: "status" },
    h("strong", `${ending(ask)}${people && ` by ${people}`} at ${when(ask.state === "expired" ? ask.deadline : ask.closed)}`),
    h("p", consequence(ask)),
    ask.answer && [h("ul.chosen", ask.answer.chosen.map((label) => h("li", marked(label)))), h("p.prose", marked(ask.answer.text))],
    ask.reason && !ask.answered_at_desk && h("p", ask.note && "Note: ", marked(ask.reason)),
    ask.grant && h("p", grant(ask)),
  );
}

function grant({ grant: { like, expires_at: until }, grant_uses_left: uses }) {
  if (!uses) return "The grant that was given with it has ended.";
  return [
    `Granted until ${when(until)}, with ${counted(uses, "use")} left. `,
    like && ["For calls like ", h("code", marked(like)), ". "],
    h("a", { href: "#/grants" }, "See grants"),
  ];
}

/** What came of an Ask that no vote decided. After the desk or a resume, its call may well have run. */
function consequence(ask) {
  if (ask.answered_at_desk) return "What was chosen there is not recorded here.";
  if (ask.resumed || ask.state === "allowed") return "";
  if (ask.state === "denied" && !ask.stopped && !ask.frozen) return "";
  if (!ask.tool) return wordsFor(ask).missed;
  return ask.is_relayed ? "It was not allowed here." : "It did not run.";
}

// For an agent that cannot wait long: whether it still does, and what an Allow then means.
export function agentsWait(ask) {
  return Boolean(ask.retry?.text) && h("p.notice", { role: "status" }, ask.retry.text);
}

export function options(ask) {
  return ask.options?.length > 0 && h("section.card", h("h3", "Options"), h("ul.rows.options", ask.options.map((_, at) => h("li", optionText(ask, at)))));
}

const entry = (mark, ...text) => h("li.entry", mark, h("div", text));

export function votes(ask) {
  const rows = ask.votes.map((vote) =>
    entry(badge(vote.choice, wordsFor(ask)[vote.choice]), h("strong", vote.person), h("span.soft", ` on ${vote.channel} at ${when(vote.at)}`), vote.reason && h("p", vote.reason)),
  );
  return (rows.length > 0 || ask.escalated) && h("section.card", h("h3", "Votes"), notice(ask.escalated && `Escalated: ${ask.escalated} can answer too.`), h("ul.rows", rows));
}

export function deliveries(ask) {
  const rows = ask.deliveries.map(({ channel, status, to, problem }) =>
    entry(badge(status, REACH[status]), h("strong", channel), to.some(Boolean) && h("span.soft", ` to ${to.join(", ")}`), problem && h("p", problem)),
  );
  return rows.length > 0 && h("section.card", h("h3", "Deliveries"), h("ul.rows", rows));
}
