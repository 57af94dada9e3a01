// The critical path as it happened: back from the last span, each time to what held that span up.

import { most } from "../format.js";
import { halts, length, needsAt, overlaid, SLACK_MS } from "./spans.js";

const BY_PLANNER = ["plan", "replan", "fallback"];

/** Spans that cover the goal's time exactly once, oldest first. Those between steps have no `step`. */
export function criticalPath(goal, history, spans, end) {
  const held = chain(goal, history, spans, end);
  const path = [];
  let reached = Date.parse(goal.created_at);
  held.forEach((span, index) => {
    // Less than this is the gap between two stamps, not the planner's work.
    if (span.start - reached > SLACK_MS) {
      path.push(...betweenSteps(goal, history, reached, span.start));
      reached = span.start;
    }
    const until = Math.max(Math.min(span.end, held[index + 1]?.start ?? end, end), reached);
    path.push({ ...span, start: reached, end: until });
    reached = until;
  });
  return end > reached ? [...path, ...betweenSteps(goal, history, reached, end, true)] : path;
}

/** A time with no step on the path: the goal was queued or halted, or its plan or answer was being made. */
function betweenSteps(goal, history, start, end, isLast = false) {
  const taken = history.goal.find((mark) => mark.status !== "queued")?.at ?? end;
  const others = [{ kind: "queued", start: 0, end: taken }, ...halts(history, end)];
  const pieces = overlaid({ kind: "planning", start, end }, others);
  const isAnswered = (piece) =>
    history.goal.some(({ status, at }) => status === "completed" && Math.abs(at - piece.end) <= SLACK_MS);
  const answerIsDue =
    isLast && goal.status !== "planning" && goal.steps.length > 0 && !hasWorkLeft(goal, history);
  return pieces.flatMap((piece) => {
    if (piece.kind !== "planning" || !(answerIsDue || isAnswered(piece))) return piece;
    const planned = history.changes.findLast(({ at }) => at <= piece.end)?.at ?? 0;
    return overlaid(
      piece,
      planned < piece.end ? [{ kind: "answering", start: planned, end: piece.end }] : [],
    );
  });
}

const hasWorkLeft = (goal, history) =>
  goal.steps.some(({ id, status, optional }) =>
    status === "failed" ? history.reasons.has(id) && !optional : !["completed", "skipped"].includes(status),
  );

function chain(goal, history, spans, end) {
  const steps = new Map(goal.steps.map((step) => [step.id, step]));
  // Of spans that are all still going on, the one that began first has held the goal up longest.
  const all = [...spans.values()]
    .flat()
    .filter((span) => span.start <= end)
    .reverse();
  const open = all.filter((span) => span.open);
  const begun = open.filter((span) => span.kind !== "queued");
  const past = { steps, history, spans, all, taken: new Set() };
  let span = open.length ? most(begun.length ? begun : open, length) : most(all, (span) => span.end);
  while (span) {
    past.taken.add(span);
    span = holder(span, past);
  }
  return [...past.taken].reverse();
}

/** The span that `span` had to wait for last. */
function holder(span, past) {
  const { steps, history, spans, all, taken } = past;
  const step = steps.get(span.step);
  const own = spans.get(step.id);
  const previous = own[own.indexOf(span) - 1];
  if (previous && !taken.has(previous) && previous.end >= span.start) return previous;
  const lastOf = (ids) => {
    const candidates = ids.flatMap((id) => spans.get(id)?.toReversed() ?? []);
    const earlier = candidates.filter(
      (other) => !taken.has(other) && other.start <= span.start && other.end <= span.start + SLACK_MS,
    );
    return most(earlier, (other) => other.end);
  };
  const change = history.changes.find(
    ({ cause, at }) => BY_PLANNER.includes(cause) && Math.abs(at - span.start) <= SLACK_MS,
  );
  const direct = lastOf([step.id, ...needsAt(step, span.start + SLACK_MS, past), step.parent]);
  const isReleased = change && !(direct?.start >= change.at);
  const needed = (isReleased && lastOf(change.reasons.map((reason) => reason.step))) || direct;
  const byPlanner =
    change || span.start <= history.changes[0]?.at || history.reasons.get(needed?.step)?.request;
  if (byPlanner || needed?.end >= span.start - SLACK_MS) return needed;
  // A person's retry or edit let it start. Until then the goal was busy with other steps, if with anything.
  const before = all.filter((other) => !taken.has(other) && other.start < span.start);
  return most(before, (other) => Math.min(other.end, span.start));
}

/** The milliseconds in `spans` for each value of `property`, most first. */
export function totals(spans, property) {
  const sums = new Map();
  for (const span of spans) sums.set(span[property], (sums.get(span[property]) ?? 0) + length(span));
  return [...sums].filter(([name]) => name !== undefined).sort((a, b) => b[1] - a[1]);
}
