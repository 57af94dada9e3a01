// A step that waits for a rate limit takes a worker, sleeps up to a second, gives the worker back, and asks
// again. These rounds are one wait, and none of it is running.

const LIMIT_REASON = "Waiting for the rate limit";
// What a worker does in a round besides sleeping, and the longest that a round takes.
const [OVERHEAD_MS, ROUND_MS] = [250, 1750];

/** A step's spans, with each run of such rounds joined into one span of the kind "limited". */
export function joinLimitWaits(spans, calledAt = 0) {
  const isWait = (span) => span?.reason?.startsWith(LIMIT_REASON);
  const joined = [];
  spans.forEach((span, index) => {
    const last = joined.at(-1);
    const lastsUnder = (ms) => span.kind === "running" && !span.failed && span.end - span.start < ms;
    const isBetween = () => spans.slice(index + 1, index + 3).some(isWait);
    const goesOn =
      last?.kind === "limited" &&
      (isWait(span) ||
        (span.kind === "queued" && (span.open || isBetween())) ||
        (lastsUnder(OVERHEAD_MS) && isWait(spans[index + 1])) ||
        // Its sleep is reported only when it is over.
        (lastsUnder(ROUND_MS) && span.open && span.claimed && calledAt < span.start));
    if (goesOn) Object.assign(last, { end: span.end, open: span.open });
    else joined.push(isWait(span) ? { ...span, kind: "limited", failed: false } : span);
  });
  return joined;
}
