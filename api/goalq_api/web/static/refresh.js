// Keeping a view fresh. A hidden tab asks for nothing, and holds none of the browser's six connections.

import { request } from "./api.js";
import { isAskingForKey } from "./auth.js";
import { parse } from "./json.js";

const RECONNECT_MS = 2000;
const STALL_MS = 4000;
// A stream carries a comment every 15 s by default. One that is silent for longer is opened again.
const SILENCE_MS = 40_000;
const changes = new EventTarget();

/** The person has changed something, so every view should look again now. */
export const announceChange = () => changes.dispatchEvent(new Event("change"));
document.addEventListener("visibilitychange", announceChange);

/** Resolves after `ms`, or sooner if `early` resolves. */
function pause(ms, early) {
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    early?.then(resolve);
  });
}

/**
 * Run `work` again and again, one run at a time, until `signal` aborts. `rest()` gives the milliseconds
 * between runs. Returns a function that cuts the rest short.
 */
export function repeat(work, rest, signal) {
  let wake = () => {};
  changes.addEventListener("change", () => wake(), { signal });
  queueMicrotask(async () => {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      const started = performance.now();
      if (!document.hidden) await work();
      // However many events arrive, a large goal leaves the server and the browser time for other things.
      await pause(Math.min(Math.max(performance.now() - started, 100), 2000));
      await pause(rest(), woken);
    }
  });
  return () => wake();
}

/** Like `repeat`, for a `load` whose value, or else whose error or stall, goes to `show`. */
export function poll(load, show, rest, signal) {
  let value = null;
  const look = async () => {
    let fault = null;
    const stalled = () =>
      signal.aborted || isAskingForKey() || show(value, new Error("The server is not answering."));
    const stall = setTimeout(stalled, STALL_MS);
    try {
      value = await load();
    } catch (error) {
      fault = error;
    }
    clearTimeout(stall);
    if (!signal.aborted) show(value, fault);
  };
  return repeat(look, rest, signal);
}

/** Call `take(events, refusal)` with each event once, through any number of reconnections. */
export function follow(path, take, signal) {
  let last = null;
  let connection = null;
  const hangUp = () => (document.hidden || signal.aborted) && connection?.abort();
  document.addEventListener("visibilitychange", hangUp, { signal });
  signal.addEventListener("abort", hangUp);

  const listen = async () => {
    connection = new AbortController();
    const response = await request(
      path,
      { signal: connection.signal },
      last ? { "Last-Event-ID": last } : {},
    );
    take([], null);
    for await (const events of batches(response)) {
      last = events.at(-1).id;
      take(events, null);
    }
  };
  // A stream ends with its goal, but a retry can revive the goal. A broken one is no refusal, and no news.
  const listenOrTell = () => listen().catch((error) => error.status && take([], error));
  repeat(listenOrTell, () => RECONNECT_MS, signal);
}

async function* batches(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  const read = () => {
    const silence = setTimeout(() => reader.cancel(), SILENCE_MS);
    return reader.read().finally(() => clearTimeout(silence));
  };
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    const events = lines.filter((line) => line.startsWith("data:")).map((line) => parse(line.slice(5)));
    if (events.length) yield events;
  }
}
