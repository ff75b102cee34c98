// The pages for someone who is not signed in.

import { signIn } from "./api.js";
import { h } from "./dom.js";
import { facts, form } from "./parts.js";

const WANTED = `sayso wanted ${location.pathname}`;
const REMEMBERED = 15 * 60000;

const door = (title, ...content) =>
  h("div.door.card", h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }), h("h1", title), content);

const ways = () =>
  facts([
    ["From chat", ["Send ", h("code", "login"), " to the bot, in a direct message."]],
    ["From a terminal", ["Run ", h("code", "sayso console"), "."]],
  ]);

export function signedOutPage() {
  // The link to sign in with opens in another tab, which then goes on to this Ask.
  const code = location.hash.match(/^#\/asks\/(\w{5})$/)?.[1];
  if (code) localStorage.setItem(WANTED, JSON.stringify({ code, at: Date.now() }));
  return door("Sign in to Sayso", h("p.soft", code ? `To see ${code}, get a link that signs you in.` : "Get a link that signs you in."), ways());
}

/** The link is spent by a press, and never by loading the page, which a chat app may do for a preview. */
export function linkPage(link, then) {
  const enter = async () => {
    await signIn(link);
    const wanted = JSON.parse(localStorage.getItem(WANTED));
    localStorage.removeItem(WANTED);
    history.replaceState(null, "", Date.now() - wanted?.at < REMEMBERED ? `#/asks/${wanted.code}` : "#/queue");
    then();
  };
  return door(
    "Sign in to Sayso",
    h("p.soft", "This link works once. Use it in the browser that you want to answer from."),
    form("stack", enter, h("button.primary.large", { autofocus: true }, "Sign in")),
    h("details", h("summary", "Get a new link"), ways()),
  );
}
