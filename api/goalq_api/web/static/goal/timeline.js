// A row for each step: when it was queued, ran and waited, and what it spent.

import { h } from "../dom.js";
import { button, choices } from "../components.js";
import { goalAddress } from "../routes.js";
import { brief, cost, count, duration, tokenCount, tokens } from "../format.js";
import { topLevel, usageOutsideSteps } from "./accounts.js";
import { axisOf } from "./axis.js";
import { totals } from "./critical_path.js";
import { KINDS, length } from "./spans.js";

const FIRST_ROWS = 300;
const ORDERS = [
  ["start", "by start"],
  ["critical", "critical path"],
  ["time", "slowest"],
  ["tokens", "costliest"],
];

const NAMES = { ...KINDS, failed: "ran, and failed", children: "with its children" };

const middle = (span) => (span.start + span.end) / 2;
const look = (span) => (span.failed ? "failed" : span.kind);

export function timeline(shownPage) {
  const page = { ...shownPage, axis: axisOf(shownPage) };
  const order = page.chosen.order ?? "start";
  const steps = ordered(page, order);
  const shown = page.chosen.allRows ? steps : firstRows(page, steps);
  const used = new Set([page.path, ...page.spans.values()].flat().map(look));
  if (steps.some((step) => step.parent)) used.add("children");
  const legend = Object.entries(NAMES).map(
    ([kind, name]) => used.has(kind) && h("span", { "data-kind": kind }, name),
  );
  const rest = steps.length - shown.length;
  return h(
    "section.card",
    { "aria-label": "Timeline" },
    h(
      "header",
      h("h2", "Timeline"),
      choices("Order", ORDERS, order, (order) => page.choose({ order })),
    ),
    h(
      ".timeline",
      { class: !page.goal.usage.model_calls && !page.goal.usage.cost && "free" },
      h(".top", headings(page), pathRow(page)),
      shown.map((step) => row(page, step)),
      order !== "critical" && planningRow(page),
      rest > 0 && button(`Show ${count(rest, "more step")}`, () => page.choose({ allRows: true }), "plain"),
    ),
    h(".legend", legend),
  );
}

/** Each step is followed by its children, and steps of one parent are in the chosen order. */
function ordered({ goal, accounts, critical }, order) {
  const ranks = {
    time: ({ start, end }) => Math.min(start - end, 0),
    tokens: ({ usage }) => -(goal.usage.cost ? (usage.cost ?? 0) : tokenCount(usage)),
  };
  const byStart = ({ start }) => Math.min(start, Number.MAX_SAFE_INTEGER);
  const rank = (step) => (ranks[order] ?? byStart)(accounts.get(step.id));
  const withChildren = (steps) =>
    steps
      .toSorted((a, b) => rank(a) - rank(b))
      .flatMap((step) => [step, ...withChildren(accounts.get(step.id).children)]);
  return withChildren(topLevel(goal)).filter((step) => order !== "critical" || critical.has(step.id));
}

/** Children are left out before their parents, which still count them. */
function firstRows({ accounts }, steps) {
  const depth = (step) => accounts.get(step.id).depth;
  const kept = new Set(steps.toSorted((a, b) => depth(a) - depth(b)).slice(0, FIRST_ROWS));
  return steps.filter((step) => kept.has(step));
}

function headings({ start, horizon: end, width, axis }) {
  const marks = width < 600 || axis.cuts.length ? [0, 1] : [0, 0.5, 1];
  const scale = h(
    ".scale",
    marks.map((share) => h("span", share ? duration(share * (end - start)) : "0")),
  );
  return h(
    ".row.axis",
    h("span", "Step"),
    scale,
    ["Queued", "Ran", "Tokens", "Cost"].map((name) => h("span.number", name)),
  );
}

function pathRow(page) {
  const times = new Map(totals(page.path, "kind"));
  const name = h("span.name", "Critical path");
  return h(".row.critical.path", name, track(page, page.path), figures(times, page.goal.usage));
}

/** With this row, the tokens and costs of the top-level rows add up to the goal's. */
function planningRow(page) {
  const usage = usageOutsideSteps(page.goal);
  const spans = page.path.filter(({ kind }) => kind === "planning" || kind === "answering");
  const name = h("span.name.line", "Plans and answer");
  return usage.model_calls > 0 && h(".row.planning", name, track(page, spans), figures(new Map(), usage));
}

function row(page, step) {
  const { times, usage, depth, children, start, end } = page.accounts.get(step.id);
  const whole = children.length > 0 && end > start ? [{ step: step.id, kind: "children", start, end }] : [];
  const indent = { paddingLeft: `${10 * Math.min(depth, 4)}px` };
  return h(
    "a.row",
    {
      key: step.id,
      href: goalAddress(page.goal.id, { step: step.id }),
      class: [page.critical.has(step.id) && "critical", depth > 0 && "child"],
      "aria-current": page.query.step === step.id && "true",
    },
    h("span.name.line.id", { "data-status": step.status, title: step.id, style: indent }, step.id),
    track(page, [...whole, ...page.spans.get(step.id)]),
    figures(times, usage),
  );
}

function figures(times, usage) {
  const spent = (kind) => (times.has(kind) ? duration(times.get(kind)) : "");
  return [spent("queued"), spent("running"), tokens(usage), cost(usage)].map((text) =>
    h("span.number", text),
  );
}

function describe(span) {
  const why = span.failed ? `, then failed: ${span.error}` : span.reason ? `. ${span.reason}` : "";
  return `${span.step ?? "The goal"}: ${NAMES[span.kind]} for ${duration(length(span))}${brief(why)}`;
}

function track({ axis: { place, cuts } }, spans) {
  const share = (part) => `${(100 * part).toFixed(2)}%`;
  const bar = (span) =>
    h("i", {
      "data-kind": look(span),
      title: describe(span),
      style: { left: share(place(span.start)), width: share(place(span.end) - place(span.start)) },
    });
  const crossed = cuts.filter((cut) =>
    spans.some((span) => span.start < middle(cut) && middle(cut) < span.end),
  );
  const mark = (cut) =>
    h("span.cut", { title: "Drawn shorter than it was", style: { left: share(place(middle(cut))) } });
  return h("span.track", spans.map(bar), crossed.map(mark));
}
