// The steps that sleep or wait for a signal, and the form that sends one.

import { now, post } from "../api.js";
import { button, stepLink } from "../components.js";
import { field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { typed } from "../json.js";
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

export const signalButton = (step) =>
  step.wait_type === "signal" && button("Send signal", () => sendSignal(step.waits_for));

function sendSignal(name) {
  openDialog({
    title: "Send this signal?",
    action: "Send",
    draft: `signal ${name}`,
    content: [
      h("p", h("b.id", name), " wakes every step that waits for it, in any goal. Its first payload stands."),
      field("Payload, as JSON. Empty means null", h("textarea.code", { name: "text", rows: 5, spellcheck: "false" })),
    ],
    async submit({ text }) {
      const payload = text.trim() ? typed(text, "The payload") : null;
      const { duplicate } = await post(`v1/signals/${encodeURIComponent(name)}`, { payload });
      announceChange();
      if (duplicate) throw new Error("This signal had been sent already, and its first payload stands.");
    },
  });
}
