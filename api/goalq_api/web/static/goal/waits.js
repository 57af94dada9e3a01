// The steps that sleep or wait for a signal, and the form that sends one.

import { now, post, request } from "../api.js";
import { can } from "../auth.js";
import { button, stepLink } from "../components.js";
import { field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { stringify, typed } from "../json.js";
import { announceChange } from "../refresh.js";

const MOST_SHOWN = 10;
const UNTIL = { dateStyle: "medium", timeStyle: "medium", hour12: false };

/** A wait for a Celery task is left out, since its step runs for a moment at each look for the result. */
export function waitsCard(goal) {
  const steps = goal.steps.filter((step) => ["signal", "sleep"].includes(step.wait_type));
  const row = (step) =>
    h("li", { key: step.id }, h("span", stepLink(goal.id, step.id), " ", describeWait(step)), signalButton(step));
  return (
    steps.length > 0 &&
    h(
      "section.card.suspended",
      { key: "suspended", "aria-label": "Waits" },
      h("ul", steps.slice(0, MOST_SHOWN).map(row)),
      steps.length > MOST_SHOWN && h("p.quiet", `And ${count(steps.length - MOST_SHOWN, "more step")}.`),
    )
  );
}

/** What the step waits for and until when, or nothing if it has no such wait. */
export function describeWait({ wait_type, waits_for, waits_until }) {
  const what = {
    sleep: "sleeps",
    signal: ["waits for the signal ", h("b.id", waits_for)],
    celery_task: ["waits for the Celery task ", h("span.id", waits_for)],
    worker: `waits for ${waits_for}`,
  }[wait_type];
  if (!what || !waits_until) return what;
  const end = new Date(waits_until);
  return [what, ` until ${end.toLocaleString([], UNTIL)} (in ${duration(end - now())})`];
}

/** Sends the signal that the step waits for, or replaces the last one that its `transcript` shows. */
export function signalButton(step, transcript = []) {
  if (!can("submit")) return null;
  if (step.wait_type === "signal") return button("Send signal", () => sendSignal(step.waits_for));
  const read = transcript.findLast(({ name, value }) => name?.startsWith("wait:") && value.signal);
  return read && button("Replace signal", () => sendSignal(read.value.signal, true));
}

function sendSignal(name, replace = false) {
  const path = `v1/signals/${encodeURIComponent(name)}`;
  const effect = replace
    ? " gets this payload, in any goal. Redo the step to have it read again."
    : " wakes every step that waits for it, in any goal. Its first payload stands.";
  openDialog({
    title: replace ? "Replace this signal?" : "Send this signal?",
    action: "Send",
    draft: `signal ${name}`,
    content: [
      h("p", h("b.id", name), effect),
      field("Payload, as JSON. Empty means null", h("textarea.code", { name: "text", rows: 5, spellcheck: "false" })),
    ],
    async submit({ text }) {
      const payload = text.trim() ? typed(text, "The payload") : null;
      const { duplicate } = replace
        ? await request(path, { method: "PUT", body: stringify({ payload }) }, { "Content-Type": "application/json" })
        : await post(path, { payload });
      announceChange();
      if (duplicate) throw new Error("This signal had been sent already, and its first payload stands.");
    },
  });
}
