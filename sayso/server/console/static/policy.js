// The policy: a box to try a command, the user's rules, the gates, trusted directories and the catalog.

import { own } from "./api.js";
import { fill, h } from "./dom.js";
import { gateRows } from "./gates.js";
import { badge, button, card, choices, code, confirming, excerpts, explained, facts, field, form, input, marked, notice, select, toast } from "./parts.js";
import { steadily } from "./presses.js";
import { redrawing, refreshing } from "./refreshing.js";
import { when } from "./time.js";

export async function policyPage({ signal }) {
  const [warnings, permissions, gates, trusted] = [h("div.stack.problem"), h("div"), h("div"), h("div")];
  const flaws = h("div.stack.problem", { role: "status" });
  const wishes = new Map();
  let policy;
  const drawWarnings = redrawing(warnings, ([readOnly, problems]) => [notice(readOnly), problems.map((each) => notice(each, "bad"))]);
  const drawFlaws = redrawing(flaws, (found) => found.map((each) => notice(marked(each))));
  const drawPermissions = redrawing(permissions, (rows) => permissionRows(rows, policy, change));
  const drawTrusted = redrawing(trusted, (rows) => trustedRows(rows, policy, change));
  const drawGates = redrawing(gates, () => gateRows(policy, change, wishes));
  const { stale, refresh, start } = refreshing(() => own("GET", "policy"), draw);

  function draw(fresh) {
    policy = fresh;
    drawWarnings([policy.read_only, policy.problems]);
    drawFlaws(policy.warnings);
    drawPermissions(policy.permissions);
    drawTrusted(policy.trusted);
    drawGates([policy.gates, policy.loosened, policy.read_only]);
  }

  /** The page is drawn from what the gateway then has, whether or not the change went through. */
  const change = (request) => request.finally(refresh);

  async function permit(values, element, replaces = []) {
    const { would_replace: others } = await change(own("POST", "permissions", { ...values, replaces }));
    if (!others.length) return element.reset();
    const was = others.map((verdict) => [badge(verdict), " "]);
    const text = [h("code", marked(values.rule)), " is already ", was, "in your rules. That would be removed, and the rule would be ", badge(values.verdict), "."];
    await confirming(`Replace the ${others.join(" and ")} rule?`, text, "Replace", () => permit(values, element, others));
  }

  async function trust(values, element) {
    const { message, is_declined: isDeclined } = await change(own("POST", "trusted", values));
    if (isDeclined) return confirming("Trust it after all?", message, "Trust", () => trust({ ...values, though_declined: true }, element), { keep: "Cancel" });
    toast(message);
    element.reset();
  }

  await start(5, signal);
  return {
    element: h("div.sheet.narrow",
      h("h1", "Policy"),
      stale,
      warnings,
      trial(),
      card("Your rules", "An allow rule lifts only a built-in Ask, and never a Deny.", permissions, flaws,
        !policy.read_only && form("line", permit,
          field("Rule", input({ name: "rule", required: true, class: "mono", placeholder: "Bash(make deploy*)" })),
          field("Verdict", select({ name: "verdict" }, choices(["deny", "ask", "allow"]), "ask")),
          h("button.plain", "Add rule"),
        ),
      ),
      card("Gates", "What happens when a gate finds something.", gates),
      card("Trusted directories", "The allow rules in a project's .sayso.toml count only while you trust that very file.", trusted,
        !policy.read_only && form("line", trust,
          field("Directory", input({ name: "folder", required: true, class: "mono", placeholder: "~/project" })),
          h("button.plain", "Trust"),
        ),
      ),
      catalog(policy.rules),
    ),
  };
}

function trial() {
  const result = h("div.stack.problem.trial", { role: "status" });
  const judge = async (values) => {
    steadily(() => fill(result));
    const verdict = await own("POST", "trials", values);
    const typed = verdict.flagged.filter((part) => !verdict.excerpts.some(({ text }) => text.includes(part)));
    const said = [
      h("p", badge(verdict.verdict), " ", h("strong", verdict.explanation.summary)),
      facts([["Rules", verdict.rules.join(", ")], ["Flagged", typed.length > 0 && h("code", marked(typed.join("\n")))], ["Route", verdict.route || ""], ["Needs", verdict.needs || ""]]),
      excerpts(verdict.excerpts),
      explained(verdict.explanation),
      verdict.warnings?.map((warning) => notice(warning.summary)),
    ];
    steadily(() => fill(result, said));
  };
  return card("Try a command", "It is only judged. Nothing runs, and nobody is asked.",
    form("line", judge,
      field("Command", input({ name: "command", required: true, class: "mono", placeholder: "git push --force" })),
      field("In folder", input({ name: "cwd", class: "mono", size: 14 }), "(optional)"),
      h("button.primary", "Judge"),
    ),
    result,
  );
}

function permissionRows(rows, policy, change) {
  const row = ({ verdict, rule, handle }) => {
    const remove = () => confirming("Remove this rule?", [badge(verdict), " ", h("code", rule)], "Remove", () => change(own("DELETE", `permissions?rule=${handle}&verdict=${verdict}`)));
    return h("li.spread", h("div.entry", badge(verdict), h("code", marked(rule))), !policy.read_only && button("small.danger", "Remove", remove, { "aria-label": `Remove ${rule}` }));
  };
  return rows.length ? h("ul.rows", rows.map(row)) : h("p", "You have no rules of your own.");
}

function trustedRows(rows, policy, change) {
  const row = ({ folder, state, by, at, handle }) =>
    h("li.spread",
      h("div", h("code", marked(folder)), " ", badge(state), h("p.soft", `By ${by}, ${when(at)}`)),
      !policy.read_only && button("small.danger", "Forget", () => change(own("DELETE", `trusted?folder=${handle}`)), { "aria-label": `Forget ${folder}` }),
    );
  return rows.length ? h("ul.rows", rows.map(row)) : h("p", "No directory is trusted.");
}

function catalog(rules) {
  const list = h("div");
  const examples = (title, lines) => lines.length > 0 && h("div", h("p.soft", title), code(lines.join("\n")));
  const row = (rule) =>
    h("li", h("details",
      h("summary", badge(rule.verdict), h("span", rule.explanation.summary, " ", h("code.soft", rule.id))),
      h("div.stack",
        notice(rule.fixed ? "No policy can change this rule." : rule.verdict !== rule.default && `Your policy changed this from ${rule.default}.`, "plain"),
        explained(rule.explanation),
        examples("It matches", rule.matches),
        examples("It does not match", rule.passes),
      ),
    ));
  const draw = (wanted) => {
    const found = rules.filter((rule) => [rule.id, rule.explanation.summary, ...rule.matches].join(" ").toLowerCase().includes(wanted));
    const groups = [...new Set(found.map((rule) => rule.id.split(".")[0]))].map((name) => {
      const members = found.filter((rule) => rule.id.startsWith(`${name}.`));
      return h("li", h("details", { open: Boolean(wanted) }, h("summary", h("strong", name), h("span.soft", members.length)), h("ul.rows.rules", members.map(row))));
    });
    fill(list, found.length ? h("ul.rows.groups", groups) : h("p", "No rule matches."));
  };
  draw("");
  const search = input({ type: "search", placeholder: "Search, such as kubectl", "aria-label": "Search the built-in rules", oninput: () => draw(search.value.trim().toLowerCase()) });
  return card("Built-in rules", `${rules.length} rules. Change a verdict under [rules] in policy.toml.`, search, list);
}
