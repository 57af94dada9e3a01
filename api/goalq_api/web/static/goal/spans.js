// How each step spent its time, as spans: {step, kind, start, end, open, failed, reason}.

import { joinLimitWaits } from "./limit_waits.js";

export const KINDS = {
  running: "running",
  queued: "queued",
  delayed: "backing off",
  limited: "waiting for a limit",
  person: "waiting for a person",
  sleeping: "sleeping",
  external: "waiting for another system",
  planning: "planning",
  answering: "answering",
  stopped: "stopped",
};

const ENDINGS = ["completed", "failed"];
// A step's record and its event are stamped separately, within one script.
export const SLACK_MS = 20;

export const needs = (step) => [...step.depends_on, ...step.soft_depends_on];
export const length = (span) => span.end - span.start;

/** A replaced step's old dependencies are not kept. Those that it has now, and theirs, stand in for them. */
export function needsAt(step, time, { steps, history }) {
  const found = new Set(needs(step));
  if (time < history.rewrittenAt.get(step.id)) {
    for (const id of found) for (const need of needs(steps.get(id))) found.add(need);
  }
  return [...found];
}

/** The spans of each step by its id, oldest first. Time spent waiting for dependencies is in none. */
export function stepSpans(goal, history, end) {
  const steps = new Map(goal.steps.map((step) => [step.id, step]));
  const past = { steps, history, end, halts: halts(history, end) };
  return new Map(
    goal.steps.map((step) => [step.id, joinLimitWaits(spansOf(step, past), history.calls.get(step.id)?.at)]),
  );
}

/** The times in which nothing could run: the goal waited for a person, or had ended and was retried. */
export function halts(history, end) {
  const kinds = { waiting: "person", failed: "stopped", cancelled: "stopped", completed: "stopped" };
  return history.goal
    .map((mark, index) => ({
      kind: kinds[mark.status],
      start: mark.at,
      end: history.goal[index + 1]?.at ?? end,
    }))
    .filter((halt) => halt.kind && halt.end > halt.start);
}

/** The span, with the parts of it that `others` (in order, and apart) cover given their kinds. */
export function overlaid(span, others) {
  const parts = [];
  let start = span.start;
  for (const other of others.filter((other) => other.end > span.start && other.start < span.end)) {
    if (other.end <= start) continue;
    if (other.start > start) parts.push({ ...span, start, end: other.start, open: false });
    const end = Math.min(other.end, span.end);
    const open = span.open && end === span.end;
    parts.push({
      ...span,
      kind: other.kind,
      reason: other.reason,
      start: Math.max(start, other.start),
      end,
      open,
    });
    start = end;
  }
  return start < span.end || !parts.length ? [...parts, { ...span, start }] : parts;
}

function spansOf(step, past) {
  const marks = past.history.steps.get(step.id) ?? [];
  return marks.flatMap((mark, index) => {
    const next = marks[index + 1];
    const span = { step: step.id, start: mark.at, end: Math.max(next?.at ?? past.end, mark.at), open: !next };
    if (mark.status === "in_progress")
      return runningSpans(step, span, next, failureOf(step, marks, index, past), past);
    if (mark.status === "blocked") return { ...span, kind: "person" };
    return mark.status === "pending" ? pendingSpans(step, span, marks[index - 1], mark, next, past) : [];
  });
}

/** Why the run that began with `marks[index]` ended badly, if an event tells. */
function failureOf(step, marks, index, { history }) {
  const [claim, next, again] = marks.slice(index, index + 3);
  // A step that lost its lease is put back with no word of why, and its next claim is a new attempt.
  const isLost =
    next?.status === "pending" &&
    !next.data.reason &&
    again?.data.attempt > claim.data.attempt &&
    !history.changes.some(
      ({ at, replaced }) => at >= next.at && at <= again.at && replaced.includes(step.id),
    );
  return (
    next?.data.error ?? (isLost && "Its worker was lost. This includes the time until that was noticed.")
  );
}

function runningSpans(step, span, next, failure, past) {
  const stopped = ENDINGS.includes(next?.status) ? null : stopWithoutEvent(step, span, past);
  const error = failure || (span.open && stopped && step.status === "failed" && step.error);
  const ending = stopped && { end: stopped, open: false };
  const running = { ...span, ...ending, kind: "running", failed: Boolean(error), error };
  const waits = past.history.limitWaits.get(step.id) ?? [];
  const parts = overlaid(
    running,
    waits.map((wait) => ({ ...wait, kind: "limited" })),
  );
  return parts.map((part) => (part.start === span.start ? { ...part, claimed: true } : part));
}

/** When the step stopped, if it outlived its goal, whose events had ended. It may have been retried since. */
function stopWithoutEvent(step, span, { halts }) {
  const within = (time) => time >= span.start && time <= span.end;
  const recorded = [...step.late_stops, span.open && step.finished_at].map(Date.parse).find(within);
  if (recorded || (span.open && step.status === "in_progress")) return recorded;
  // An older worker recorded no time, so the step is known to have run only until its goal ended.
  const covers = (halt) => halt.kind === "stopped" && within(halt.start) && halt.end >= span.end - SLACK_MS;
  return halts.find(covers)?.start;
}

function pendingSpans(step, span, previous, mark, next, past) {
  const ready = Date.parse(step.ready_at);
  const hasRunSince = previous?.status === "in_progress" && previous.at >= ready;
  const readyWithin = ready >= span.start - SLACK_MS && ready <= span.end && !hasRunSince;
  const queuedFrom = (start) =>
    overlaid({ ...span, kind: "queued", start: Math.max(start, span.start) }, past.halts);
  if (mark.data.error || mark.data.reason) {
    const kind = mark.data.waits_for ? "external" : mark.data.waits_until ? "sleeping" : "delayed";
    const delayed = { ...span, kind, reason: mark.data.error ?? mark.data.reason };
    return readyWithin
      ? [{ ...delayed, end: Math.max(ready, span.start), open: false }, ...queuedFrom(ready)]
      : [delayed];
  }
  if (readyWithin) return queuedFrom(ready);
  // An earlier attempt, or one that resumed, was ready when its last dependency ended.
  const wasReady = next ? next.status === "in_progress" : step.ready_at && isUnblocked(step, past.steps);
  return wasReady ? queuedFrom(lastEnding(needsAt(step, span.end, past), past.history, span.end)) : [];
}

const isUnblocked = (step, steps) => needs(step).every((id) => isOver(step, steps.get(id)));

const isOver = (step, need) =>
  need?.status === "completed" ||
  (need?.status === "failed" && (need.optional || step.soft_depends_on.includes(need.id)));

function lastEnding(ids, history, before) {
  const endings = ids
    .flatMap((id) => history.steps.get(id) ?? [])
    .filter((mark) => ENDINGS.includes(mark.status) && mark.at <= before);
  return endings.reduce((last, mark) => Math.max(last, mark.at), 0);
}
