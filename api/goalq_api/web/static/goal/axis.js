// The timeline's axis. An hour's wait for a person would squeeze a minute's work out of sight, so it is cut.

import { sum } from "../format.js";
import { halts, length } from "./spans.js";

// The most room that one halt takes, as a share of the time in which the goal was at work.
const HALT_ROOM = 0.4;

/** `place(time)` goes from 0 to 1. `cuts` are the halts that are drawn shorter than they were. */
export function axisOf({ history, start, end: goalEnd, horizon: end }) {
  const all = halts(history, goalEnd);
  const room = Math.max(HALT_ROOM * (end - start - sum(all, length)), 1);
  const cuts = all.filter((halt) => length(halt) > room);
  const saved = (cut, time) =>
    Math.min(Math.max(time - cut.start, 0), length(cut)) * (1 - room / length(cut));
  const drawn = (time) => time - start - sum(cuts, (cut) => saved(cut, time));
  const whole = drawn(end) || 1;
  return { cuts, place: (time) => drawn(time) / whole };
}
