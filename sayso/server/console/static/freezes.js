// The freezes that stand. Only `sayso freeze` and `sayso unfreeze` change them.

import { admin } from "./api.js";
import { h } from "./dom.js";
import { marked, notice } from "./parts.js";
import { redrawing, refreshing, repeatedly } from "./refreshing.js";

/** A notice for each, kept up to date until the page is left. The page around it tells of an outage. */
export function freezeNotices(signal) {
  const element = h("div.stack.problem.freezes", { role: "status" });
  const draw = redrawing(element, (freezes) => freezes.map(freezeNotice));
  const { refresh } = refreshing(() => admin("GET", "freezes"), draw);
  refresh();
  repeatedly(refresh, 3, signal);
  return element;
}

const freezeNotice = (freeze) => notice([h("span", marked(freeze.sentence)), " Asks on these topics are denied."]);
