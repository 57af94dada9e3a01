// Cancelling a goal, and running all or part of it again.

import { get, goalPath } from "../api.js";
import { button } from "../components.js";
import { control } from "../decisions/send.js";
import { toolCall } from "../decisions/subject.js";
import { attempt, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { count, hasEnded } from "../format.js";
import { budgetFields, budgetsIn } from "../views/budgets.js";
import { openFollowUpForm } from "../views/submit.js";
import { openGoalPrompts } from "./prompts.js";
import { eraseGoal, exportGoal } from "./records.js";
import { openMessageForm } from "./thread.js";

const NAMED_STEPS = 30;
const OUTCOMES = {
  returned: "made this call",
  raised: "made this call, which failed",
  unknown: "may have made this call",
};

export function goalControls(goal) {
  const stopped = hasEnded(goal) && goal.status !== "completed";
  return h(
    ".actions",
    button("Prompts", () => openGoalPrompts(goal), "plain"),
    button("Export", () => exportGoal(goal), "plain"),
    button("Erase", () => eraseGoal(goal), "plain"),
    stopped && button("Retry", () => retry(goal), "primary"),
    !hasEnded(goal) && button("Send a message", () => openMessageForm(goal)),
    hasEnded(goal)
      ? button("Follow up", () => openFollowUpForm(goal))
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
  return attempt("What would run again could not be read", async () => {
    const query = step === undefined ? "" : `?step=${encodeURIComponent(step)}`;
    const preview = await get(goalPath(goal.id, "retry") + query);
    // A second click may have opened the dialog while the preview was loading.
    if (document.querySelector("dialog[open]")) return;
    openDialog({
      title: step ? "Redo from this step?" : "Retry this goal?",
      action: step ? "Redo" : "Retry",
      danger: preview.effects.length > 0,
      content: [
        !step && h("p", "The goal goes on from where it stopped. Completed steps keep their results."),
        goal.error && h("p.quiet.prose", goal.error),
        runsAgain(preview),
        h("details", { open: !step }, h("summary", "New budgets"), budgetFields("unchanged")),
      ],
      submit: (form) => control(goal, "retry", { step, ...budgetsIn(form) }, preview.plan_version),
    });
  });
}

function runsAgain({ steps, effects }) {
  const more = steps.length > NAMED_STEPS && ` and ${count(steps.length - NAMED_STEPS, "other")}`;
  const effect = ({ step, tool, args, outcome }) =>
    h("li", h("b.id", step), ` ${OUTCOMES[outcome]}:`, toolCall(tool, args));
  return [
    steps.length > 0 &&
      h("p", "These steps run again: ", h("span.id", steps.slice(0, NAMED_STEPS).join(", ")), more, "."),
    effects.length > 0 &&
      h(
        ".planned",
        h("p.error", h("b", `${count(effects.length, "side effect")} may happen a second time.`)),
        h(
          "p.quiet",
          "goalq asks again only before it repeats a call exactly, and not if that call had failed.",
        ),
        h("ol", { "aria-label": "Side effects" }, effects.map(effect)),
      ),
  ];
}
