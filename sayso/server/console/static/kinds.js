// The words for each kind of Ask, and for how one ended. They take an Ask, its row in the queue, or its record.

import { badge, capital } from "./parts.js";

const WORDS = {
  request: { label: "", heading: "Approval needed", allow: "Allow", deny: "Deny", allowed: "Allowed", denied: "Denied", missed: "It was not allowed." },
  question: { label: "Question", heading: "Question", allow: "Answer", deny: "Decline", allowed: "Answered", denied: "Declined", missed: "It got no answer here." },
  plan: { label: "Plan", heading: "Plan to approve", allow: "Approve", deny: "Reject", allowed: "Approved", denied: "Rejected", missed: "It was not approved here." },
  turn: { label: "Turn ended", heading: "Turn ended", allow: "Reply", deny: "Dismiss", allowed: "Instruction given", denied: "Dismissed", missed: "No instruction was sent." },
};
const CAUSES = { answered_at_desk: "Answered at the desk", stopped: "Stopped", resumed: "Resumed", frozen: "Frozen" };
// In place of a state, for a row whose Ask can no longer be read.
const LOST = { forbidden: "No longer for you", missing: "No longer stored", unreadable: "Cannot be read" };

/** A question that is no agent's has options, though maybe none, and no `kind`. */
export const kindOf = (ask) => ask.kind ?? (ask.options ? "question" : "request");
export const wordsFor = (ask) => WORDS[kindOf(ask)];

export function ending(ask) {
  const cause = Object.keys(CAUSES).find((key) => ask[key]);
  return CAUSES[cause] ?? LOST[ask.state] ?? wordsFor(ask)[ask.state] ?? capital(ask.state);
}

export const endingBadge = (ask) => badge(ask.state, ending(ask));
