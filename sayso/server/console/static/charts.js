// Bar charts in SVG. Widths are percentages, so text keeps its size on any screen. Each has its figures as a table.

import { h, svg } from "./dom.js";
import { capital, counted } from "./parts.js";
import { spell } from "./time.js";

const VERDICTS = ["allow", "ask", "deny"];
const HEIGHT = 160;
const TOP = 8;
const ROW = 26;
const BARS = { "1h": "2 minutes", "24h": "hour", "7d": "6 hours", "30d": "day" };

/** The least round number that holds `count`, and whose half is whole. */
function ceiling(count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, count)));
  return [1, 2, 3, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= count && top % 2 === 0);
}

function figure(title, summary, height, shapes, columns, rows, legend) {
  const table = h("table",
    h("thead", h("tr", columns.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", rows.map(([name, ...cells]) => h("tr", h("th", { scope: "row" }, name), cells.map((cell) => h("td", cell))))),
  );
  return h("section.card.chart",
    h("div", h("h2", title), h("p.soft", summary)),
    rows.length > 0 && [
      svg(legend ? "svg.scaled" : "svg", { width: "100%", height, role: "img", "aria-label": `${title}. ${summary}` }, shapes),
      legend,
      h("details", h("summary", "As a table"), table),
    ],
  );
}

export function verdictsChart(bars, span) {
  const total = (bar) => bar.allow + bar.ask + bar.deny;
  const most = ceiling(Math.max(...bars.map(total)));
  const width = 100 / bars.length;
  const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const day = { month: "short", day: "numeric" };
  const label = (bar) => new Date(bar.at).toLocaleString([], { "1h": time, "7d": { ...day, ...time }, "30d": day }[span] ?? { weekday: "short", ...time });
  const stacks = bars.map((bar, at) => {
    let y = TOP + HEIGHT;
    const parts = [...VERDICTS].reverse().filter((verdict) => bar[verdict]).map((verdict) => {
      const height = Math.max(2, (bar[verdict] / most) * HEIGHT);
      y -= height;
      return svg(`rect.${verdict}`, { x: `${(at + 0.12) * width}%`, width: `${0.76 * width}%`, y, height });
    });
    return svg("g", svg("title", `${label(bar)}: ${VERDICTS.map((verdict) => `${bar[verdict]} ${verdict}`).join(", ")}`), parts);
  });
  const level = (count) => {
    const y = TOP + HEIGHT * (1 - count / most);
    const name = count.toLocaleString([], { notation: "compact" });
    return [svg("line", { x1: 0, x2: "100%", y1: y, y2: y }), svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, name)];
  };
  const under = (bar, x, anchor) => svg("text", { x, y: TOP + HEIGHT + 17, "text-anchor": anchor }, label(bar));
  const axes = [
    [0, most / 2, most].map(level),
    [under(bars[0], 0, "start"), under(bars[bars.length >> 1], "50%", "middle"), under(bars.at(-1), "100%", "end")],
  ];
  const sum = (verdict) => bars.reduce((count, bar) => count + bar[verdict], 0);
  const rows = bars.filter(total).map((bar) => [label(bar), ...VERDICTS.map((verdict) => bar[verdict])]);
  const legend = h("p.legend", VERDICTS.map((verdict) => h(`span.${verdict}`, `${capital(verdict)} ${sum(verdict).toLocaleString()}`)));
  const summary = rows.length ? `${counted(sum("allow") + sum("ask") + sum("deny"), "verdict")}, with a bar for every ${BARS[span ?? "24h"]}.` : "No verdicts in this time.";
  return figure("Verdicts over time", summary, TOP + HEIGHT + 22, [axes, stacks], ["From", ...VERDICTS.map(capital)], rows, legend);
}

function sideways(title, summary, columns, rows) {
  const most = Math.max(1, ...rows.map(([, count]) => count));
  const shapes = rows.map(([name, count], at) => [
    svg("text.name", { x: 0, y: at * (ROW + 4) + 13 }, name),
    svg("text", { x: "100%", y: at * (ROW + 4) + 13, "text-anchor": "end" }, count.toLocaleString()),
    svg("rect.track", { x: 0, y: at * (ROW + 4) + 18, width: "100%", height: 5, rx: 2.5 }),
    svg("rect.bar", { x: 0, y: at * (ROW + 4) + 18, width: `${(100 * count) / most}%`, height: 5, rx: 2.5 }),
  ]);
  return figure(title, summary, rows.length * (ROW + 4), shapes, columns, rows);
}

export function rulesChart(rules) {
  const summary = rules.length ? "Asks and Denies caused by each." : "No rule stopped a call in this time.";
  return sideways("Noisiest rules", summary, ["Rule", "Calls"], rules);
}

export function waitsChart(waits, median) {
  const summary = median === null ? "No Ask was answered in this time." : `Asks by their wait. The median is ${spell(median)}.`;
  return sideways("Time to answer", summary, ["Time", "Asks"], waits.some(([, count]) => count) ? waits : []);
}
