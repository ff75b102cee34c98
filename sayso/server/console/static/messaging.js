// Channels, people and pairing codes.

import { admin, own } from "./api.js";
import { fill, h } from "./dom.js";
import { badge, button, confirming, dialog, field, form, input, notice, outside, redrawing, repeatedly, select, toast } from "./parts.js";
import { countdown, when } from "./time.js";

const segment = encodeURIComponent;
const listed = (text) => text.split(",").map((each) => each.trim()).filter(Boolean);
const names = (list) => new Intl.ListFormat("en").format(list);

export async function messagingPage({ me, signal }) {
  const channels = h("section.card");
  const people = h("section.card");
  const page = { me, load };
  const drawChannels = redrawing(channels, (data) => channelsCard(data, page));
  const drawPeople = redrawing(people, (data) => peopleCard(data, page));

  async function load() {
    const [status, config, enrolled] = await Promise.all([admin("GET", "status"), own("GET", "channels"), admin("GET", "people")]);
    drawChannels({ running: status.channels, ...config });
    drawPeople(enrolled);
    page.onPeople?.(enrolled);
  }

  await load();
  repeatedly(load, 3, signal);
  return { element: h("div.sheet.narrow", h("h1", "Messaging"), channels, people) };
}

function channelsCard({ running, configured, guides, read_only: readOnly }, page) {
  const rows = (configured ?? running.map((each) => each.name)).map((name) => {
    const health = running.find((each) => each.name === name);
    const guide = guides[health?.type];
    const test = async () => {
      const { people } = await admin("POST", `channels/${segment(name)}/test`);
      if (guide?.is_two_way && !people.length) toast(`Nobody is paired on ${name}, so the test goes only to its rooms, if it has any.`);
      else toast(`A test is on its way${people.length ? ` to ${names(people)}` : ""} on ${name}.`);
    };
    const remove = () =>
      confirming(`Remove ${name}?`, "Asks will no longer go there. The secrets that Sayso stored for it are deleted.", "Remove", () =>
        own("DELETE", `channels/${segment(name)}`).then(page.load),
      );
    return h("li.spread.wraps",
      h("div",
        h("strong", name), " ", badge(!health ? "starting" : health.healthy ? "healthy" : "failing"),
        h("p.soft", guide ? `${guide.title} · ${guide.is_two_way ? "people answer here" : "only notifies"}` : health?.type),
      ),
      h("div.inline",
        button("small", "Send a test", test, { "aria-label": `Send a test on ${name}` }),
        !readOnly && button("small.danger", "Remove", remove, { "aria-label": `Remove ${name}` }),
      ),
      notice(health?.problem, "bad"),
    );
  });
  return [
    h("div.spread", h("h2", "Channels"), !readOnly && button("small.primary", "Add a channel", () => addChannel(guides, page))),
    notice(readOnly),
    rows.length ? h("ul.rows", rows) : h("p.soft", "There is no channel yet, so Asks are answered only here and in the terminal."),
  ];
}

function madeUp(prefix) {
  const bytes = crypto.getRandomValues(new Uint8Array(32));
  if (prefix) return prefix + btoa(String.fromCharCode(...bytes));
  return `sayso-${[...bytes.slice(0, 12)].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

function addChannel(guides, page) {
  const body = h("div.stack");
  const type = select({ onchange: () => draw() }, Object.entries(guides).map(([name, guide]) => [name, `${guide.title} · ${guide.summary}`]));

  function draw() {
    const guide = guides[type.value];
    const controls = guide.fields.map((each) => {
      // What is made up here must be copied to the other side, so it is not hidden.
      const kind = each.is_secret && !each.can_be_made_up ? "password" : "text";
      const value = each.can_be_made_up ? madeUp(each.prefix) : each.default;
      const control = input({ name: each.key, type: kind, required: each.is_required, placeholder: each.example, value });
      return field(each.label, control, !each.is_required && "(optional)");
    });
    const name = input({ required: true, value: type.value, maxlength: 64 });
    const save = async (values) => {
      const added = await own("POST", "channels", { name: name.value.trim(), type: type.value, values });
      type.disabled = true;
      fill(body,
        notice(`Added ${name.value}${added.bot && `, as ${added.bot}`}. ${added.is_verified ? "The platform accepts it." : "Send a test to be sure of it."}`, "good"),
        added.invite && h("p", outside(added.invite, "Add the bot to your server")),
        guide.is_two_way && h("p", `Next, get a pairing code under People. ${guide.pairing}`),
        button("primary", "Done", () => body.closest("dialog").close()),
      );
      await page.load();
    };
    fill(body,
      h("ol.steps", guide.steps.map((step) => h("li", step))),
      guide.link && h("p", outside(guide.link, `Open ${guide.title}`)),
      form("stack", save, controls, field("Name in Sayso", name), h("button.primary", "Check and add")),
    );
  }

  draw();
  dialog("Add a channel", () => [field("Platform", type), body]);
}

function peopleCard(people, page) {
  const rows = people.map((person) => {
    const ways = [...person.accounts.map((each) => `paired on ${each.channel}`), ...person.tokens.map((each) => `${each.role} token ${each.name}`)];
    const answered = person.last_answer_at ? [`last answered ${when(person.last_answer_at)}`] : [];
    const isOwner = person.name === "owner";
    const ends = `Their chat accounts, tokens, grants and sign-ins end at once${person.name === page.me.person ? ", this one too" : ""}.`;
    const remove = () =>
      confirming(`${isOwner ? "Reset" : "Remove"} ${person.name}?`, ends, isOwner ? "Reset" : "Remove", () =>
        admin("DELETE", `people/${segment(person.name)}`).then(page.load),
      );
    const action = (kind, label, work) => button(kind, label, work, { "aria-label": `${label}: ${person.name}` });
    return h("li.spread.wraps",
      h("div", h("strong", person.name), person.groups.map((group) => [" ", badge("group", group)]), h("p.soft", [...(ways.length ? ways : ["not paired"]), ...answered].join(" · "))),
      h("div.inline",
        action("small", "Pair", () => pair(page, person)),
        action("small", "Groups", () => editGroups(page, person)),
        action("small.danger", isOwner ? "Reset" : "Remove", remove),
      ),
    );
  });
  return [h("div.spread", h("h2", "People"), button("small.primary", "Add a person", () => pair(page))), h("ul.rows", rows)];
}

async function pair(page, known) {
  const body = h("div.stack");
  const mint = async ({ person, groups = "" }) => {
    const minted = await admin("POST", "pairing-codes", { person: person.trim(), groups: listed(groups) });
    const state = h("div", { role: "status" }, h("p.soft", "It works once. ", countdown(minted.expires_at)));
    fill(body, h("p", `${minted.person} sends this to the bot, in a direct message:`), h("pre.code.pairing", `pair ${minted.code}`), state);
    let before;
    page.onPeople = (people) => {
      const accounts = people.find((each) => each.name === minted.person)?.accounts ?? [];
      before ??= accounts.map((each) => each.paired_at);
      const fresh = accounts.find((each) => !before.includes(each.paired_at));
      if (fresh) fill(state, notice(`${minted.person} is paired on ${fresh.channel}.`, "good"));
    };
    await page.load();
  };
  if (known) await mint({ person: known.name });
  else {
    const fields = [field("Name", input({ name: "person", required: true, maxlength: 64 })), field("Groups", input({ name: "groups", placeholder: "sre, release" }), "(optional)")];
    fill(body, form("stack", mint, fields, h("button.primary", "Get a pairing code")));
  }
  dialog(known ? `Pair ${known.name}` : "Add a person", () => body);
}

function editGroups(page, person) {
  dialog(`Groups of ${person.name}`, (close) => {
    const save = async (values) => {
      const groups = listed(values.groups);
      // Only what was changed here is sent, as another admin may have changed the rest meanwhile.
      const without = (some, others) => some.filter((group) => !others.some((each) => each.toLowerCase() === group.toLowerCase()));
      await admin("PATCH", `people/${segment(person.name)}`, { add_groups: without(groups, person.groups), remove_groups: without(person.groups, groups) });
      close();
      await page.load();
    };
    return form("stack", save, field("Groups", input({ name: "groups", value: person.groups.join(", ") }), "(with commas between)"), h("button.primary", "Save"));
  });
}
