// The critical path as it happened: back from the last span, each time to what held that span up.

import { most } from "../format.js";
import { halts, length, needsAt, overlaid, SLACK_MS } from "./spans.js";

/** Spans that cover the goal's whole time, oldest first. Those between steps have no `step`. */
export function criticalPath(goal, history, spans, end) {
  const start = Date.parse(goal.created_at);
  const between = [...queueing(history, start, end), ...halts(history, end)];
  const path = [];
  let reached = start;
  const bridge = (until, kind = "planning") => {
    if (until > reached) path.push(...overlaid({ kind, start: reached, end: until }, between));
  };
  for (const span of chain(goal, history, spans)) {
    // Less than this is the gap between two stamps, not the planner's work.
    if (span.start - reached > SLACK_MS) bridge(span.start);
    path.push(span);
    reached = span.end;
  }
  const allDone =
    goal.steps.length && goal.steps.every((step) => ["completed", "skipped"].includes(step.status));
  bridge(
    end,
    goal.status === "completed" || (allDone && goal.status !== "planning") ? "answering" : "planning",
  );
  return path;
}

function queueing(history, start, end) {
  return [{ kind: "queued", start, end: history.goal.find((mark) => mark.status !== "queued")?.at ?? end }];
}

function chain(goal, history, spans) {
  const steps = new Map(goal.steps.map((step) => [step.id, step]));
  const taken = new Set();
  // Of spans that are all still going on, the one that began first has held the goal up longest.
  const all = [...spans.values()].flat().reverse();
  const open = all.filter((span) => span.open);
  const begun = open.filter((span) => span.kind !== "queued");
  let span = open.length ? most(begun.length ? begun : open, length) : most(all, (span) => span.end);
  while (span) {
    taken.add(span);
    span = holder(span, { steps, history, spans }, taken);
  }
  return [...taken].reverse();
}

/** What ended last before `span` began, among all that its step had to wait for. */
function holder(span, { steps, history, spans }, taken) {
  const step = steps.get(span.step);
  const own = spans.get(step.id);
  const previous = own[own.indexOf(span) - 1];
  if (previous && !taken.has(previous) && previous.end >= span.start) return previous;
  const others = [
    ...needsAt(step, span.start + SLACK_MS, { steps, history }),
    step.parent,
    ...causes(step, history, span.start),
  ];
  const candidates = [previous, ...others.flatMap((id) => spans.get(id)?.toReversed() ?? [])];
  const earlier = candidates.filter(
    (other) => other && !taken.has(other) && other.end <= span.start + SLACK_MS,
  );
  return most(earlier, (other) => other.end);
}

/** A step that a replan wrote had to wait for the failures that called for the replan. */
function causes(step, history, before) {
  const wrote = (change) => change.added.includes(step.id) || change.replaced.includes(step.id);
  const repair = history.changes.findLast(
    (change) => change.failures.length && change.at <= before + SLACK_MS && wrote(change),
  );
  return repair?.failures.map((failure) => failure.step) ?? [];
}

/** The milliseconds in `spans` for each value of `property`, most first. */
export function totals(spans, property) {
  const sums = new Map();
  for (const span of spans) sums.set(span[property], (sums.get(span[property]) ?? 0) + length(span));
  return [...sums].filter(([name]) => name !== undefined).sort((a, b) => b[1] - a[1]);
}
