// The timeline's axis. An hour's wait for a person would squeeze a minute's work out of sight, so it is cut.

import { sum } from "../format.js";
import { length } from "./spans.js";

const IDLE_KINDS = ["person", "stopped", "sleeping", "external"];
// The most room that one idle time takes, as a share of the time in which the goal was at work.
const IDLE_ROOM = 0.4;

/** `place(time)` goes from 0 to 1. `cuts` are the idle times that are drawn shorter than they were. */
export function axisOf({ path, spans, start, horizon: end }) {
  const all = idleTimes(path, spans);
  const room = Math.max(IDLE_ROOM * (end - start - sum(all, length)), 1);
  const cuts = all.filter((idle) => length(idle) > room);
  const saved = (cut, time) =>
    Math.min(Math.max(time - cut.start, 0), length(cut)) * (1 - room / length(cut));
  const drawn = (time) => time - start - sum(cuts, (cut) => saved(cut, time));
  const whole = drawn(end) || 1;
  return { cuts, place: (time) => drawn(time) / whole };
}

/** The waits on the critical path, each from when the last step that ran beside it stopped. */
function idleTimes(path, spans) {
  const running = [...spans.values()].flat().filter((span) => span.kind === "running");
  const lastBusy = (wait) =>
    running.reduce((last, span) => (span.start < wait.end ? Math.max(last, span.end) : last), wait.start);
  return path
    .filter((span) => IDLE_KINDS.includes(span.kind))
    .map((wait) => ({ start: lastBusy(wait), end: wait.end }))
    .filter((idle) => length(idle) > 0);
}
