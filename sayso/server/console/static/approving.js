// The controls that allow or deny: a call, a plain Ask, or an agent's plan.

import { fill, h } from "./dom.js";
import { grantOffer } from "./grant_offer.js";
import { kindOf, wordsFor } from "./kinds.js";
import { button, field, icon, notice, reasonBox, toast } from "./parts.js";
import { bar } from "./presses.js";
import { voting } from "./voting.js";

/** `drafts` keeps what is typed and chosen, by Ask, for when the person looks at something else and comes back. */
export function approving(ask, reload, drafts) {
  const words = wordsFor(ask);
  const draft = drafts.get(ask.id) ?? { reason: "", note: "", length: 0 };
  let isAimed = false;
  const counts = h("div.problem.stack");
  const reason = reasonBox({ enterkeyhint: "send", value: draft.reason });
  const note = reasonBox({ enterkeyhint: "next", value: draft.note });
  const allowWith = (more) => votes.cast({ choice: "allow", note: note.value, ...more });
  const denyNow = () => votes.cast({ choice: "deny", reason: reason.value });
  const offer = ask.offer && grantOffer(ask, draft.length, allowWith);
  const allowLabel = h("span");
  const deny = button("deny.large", [icon("cross"), words.deny], denyNow);
  const allow = button("allow.large", [icon("check"), allowLabel], () => allowWith({ grant: offer?.chosen() || undefined }), {
    onblur: () => (isAimed &&= document.activeElement === allow),
  });

  const votes = voting(ask, reload, (fresh, isShut) => {
    const mayAllow = !isShut && !fresh.has_voted;
    bar(deny, isShut);
    bar(allow, !mayAllow);
    offer?.draw(mayAllow);
    allowLabel.textContent = words.allow + (offer?.suffix() ?? "");
    fill(counts, fresh.has_voted && notice(`${fresh.own_vote}: ${fresh.counted ?? fresh.votes.length} of ${fresh.quorum}. You can still deny.`, "good"), notice(fresh.next_step));
  });

  function changed() {
    drafts.set(ask.id, { reason: reason.value, note: note.value, length: offer?.chosen() });
    votes.update();
  }

  /** Moves the focus to where Enter gives this answer, and says whether there is such a place. `begun` starts the reason. */
  function aim(choice, begun = "") {
    reason.value += begun;
    (choice === "allow" ? allow : reason).focus();
    isAimed = choice === "allow";
    return element.isConnected;
  }

  const onkeydown = (event) => {
    // Only Enter completes an A. A space would press the button too, and "a " begins many a sentence.
    if (isAimed && event.key.length === 1) element.parentElement.focus({ preventScroll: true });
    // A D that is held down is no reason.
    if (event.repeat && event.target === reason && !reason.value) event.preventDefault();
    if (event.key !== "Enter" || event.isComposing) return;
    if (event.repeat) event.preventDefault();
    // It does not wait for the button to settle: no stray tap comes this way, and keys would pile up in the field.
    else if (event.target === reason) denyNow();
    else if (event.target === allow && allow.matches(".settling")) toast(`${ask.code} is not answered: it had only just appeared.`, "bad");
    else if (event.target === note) {
      // Left alone, this Enter would press the button that it moves to.
      event.preventDefault();
      aim("allow");
    }
  };
  const element = h("div.stack.approving", { onkeydown, oninput: changed },
    h("div.choices", deny, allow),
    h("div.choices.written",
      field(`Reason to ${words.deny.toLowerCase()}`, reason, "(optional)"),
      kindOf(ask) === "request" && field("Note with an Allow", note, "(optional)"),
    ),
    offer?.elements,
    counts,
    votes.problem,
  );
  return { element, update: votes.update, aim };
}
