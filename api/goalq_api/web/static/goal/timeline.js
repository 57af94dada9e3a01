// A row for each step: when it was queued, ran and waited, and what it spent.

import { h } from "../dom.js";
import { button, choices } from "../components.js";
import { goalAddress } from "../routes.js";
import { cost, count, duration, sum, tokenCount, tokens } from "../format.js";
import { axisOf } from "./axis.js";
import { KINDS, length } from "./spans.js";

const FIRST_ROWS = 300;
const ORDERS = [
  ["start", "by start"],
  ["critical", "critical path"],
  ["time", "slowest"],
  ["tokens", "costliest"],
];

const middle = (span) => (span.start + span.end) / 2;
const look = (span) => (span.failed ? "failed" : span.kind);

export function timeline(shownPage) {
  const page = { ...shownPage, axis: axisOf(shownPage) };
  const order = page.chosen.order ?? "start";
  const steps = ordered(page, order);
  const shown = page.chosen.allRows ? steps : steps.slice(0, FIRST_ROWS);
  const used = new Set([page.path, ...page.spans.values()].flat().map(look));
  const legend = Object.entries({ ...KINDS, failed: "ran, and failed" }).map(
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
      { class: !page.goal.usage.model_calls && "free" },
      h(".top", headings(page), pathRow(page)),
      shown.map((step) => row(page, step)),
      rest > 0 && button(`Show ${count(rest, "more step")}`, () => page.choose({ allRows: true }), "plain"),
    ),
    h(".legend", legend),
  );
}

function ordered({ goal, spans, critical }, order) {
  const byStart = (step) => spans.get(step.id)[0]?.start ?? Number.MAX_SAFE_INTEGER;
  const ranks = {
    time: (step) => -sum(spans.get(step.id), length),
    tokens: (step) => -(goal.usage.cost ? (step.usage.cost ?? 0) : tokenCount(step.usage)),
  };
  const rank = ranks[order] ?? byStart;
  return goal.steps
    .filter((step) => order !== "critical" || critical.has(step.id))
    .sort((a, b) => rank(a) - rank(b));
}

function headings({ start, end, width, axis }) {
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
  const spans = page.path;
  return h(
    ".row.critical.path",
    h("span.name", "Critical path"),
    track(page, spans),
    figures(spans, page.goal.usage),
  );
}

function row(page, step) {
  const spans = page.spans.get(step.id);
  return h(
    "a.row",
    {
      key: step.id,
      href: goalAddress(page.goal.id, { step: step.id }),
      class: page.critical.has(step.id) && "critical",
      "aria-current": page.query.step === step.id && "true",
    },
    h("span.name.line.id", { "data-status": step.status, title: step.id }, step.id),
    track(page, spans),
    figures(spans, step.usage),
  );
}

function figures(spans, usage) {
  const spent = (kind) => {
    const ofKind = spans.filter((span) => span.kind === kind);
    return ofKind.length ? duration(sum(ofKind, length)) : "";
  };
  return [spent("queued"), spent("running"), tokens(usage), cost(usage)].map((text) =>
    h("span.number", text),
  );
}

function track({ axis: { place, cuts } }, spans) {
  const share = (part) => `${(100 * part).toFixed(2)}%`;
  const bar = (span) =>
    h("i", {
      "data-kind": look(span),
      title: `${span.step ?? "The goal"}: ${KINDS[span.kind]} for ${duration(length(span))}${span.failed ? ", then failed" : ""}`,
      style: { left: share(place(span.start)), width: share(place(span.end) - place(span.start)) },
    });
  const crossed = cuts.filter((cut) =>
    spans.some((span) => span.start < middle(cut) && middle(cut) < span.end),
  );
  const mark = (cut) =>
    h("span.cut", { title: "Drawn shorter than it was", style: { left: share(place(middle(cut))) } });
  return h("span.track", spans.map(bar), crossed.map(mark));
}
