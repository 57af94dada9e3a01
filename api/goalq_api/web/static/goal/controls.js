// Cancelling a goal, and running all or part of it again.

import { goalPath, post } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { announceChange } from "../refresh.js";
import { button } from "../components.js";
import { budgetFields, budgetsIn } from "../views/budgets.js";
import { openSubmitForm } from "../views/submit.js";
import { hasEnded } from "../format.js";

const control = (goal, verb, body) => post(goalPath(goal.id, verb), body).finally(announceChange);

export function goalControls(goal) {
  const stopped = hasEnded(goal) && goal.status !== "completed";
  return h(
    ".actions",
    stopped && button("Retry", () => retry(goal), "primary"),
    hasEnded(goal)
      ? button("Follow up", () => openSubmitForm(goal))
      : button("Cancel goal", () => cancel(goal)),
  );
}

export function redoButton(goal, step) {
  return (
    ["completed", "failed"].includes(step.status) && button("Redo from here", () => retry(goal, step.id))
  );
}

function cancel(goal) {
  openDialog({
    title: "Cancel this goal?",
    action: "Cancel goal",
    danger: true,
    content: h("p", "Nothing new starts, and running steps stop at their next call. Retry can resume it."),
    submit: () => control(goal, "cancel"),
  });
}

function retry(goal, step) {
  const effect = step
    ? ["Step ", h("span.id", step), " and all that follows it run again."]
    : "The goal goes on from where it stopped. Completed steps keep their results.";
  openDialog({
    title: step ? "Redo from this step?" : "Retry this goal?",
    action: step ? "Redo" : "Retry",
    content: [h("p", effect), goal.error && h("p.quiet.prose", goal.error), budgetFields("unchanged")],
    submit: (form) => control(goal, "retry", { step, ...budgetsIn(form) }),
  });
}
