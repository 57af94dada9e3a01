// Cancelling a goal, and running all or part of it again.

import { get, goalPath } from "../api.js";
import { can } from "../auth.js";
import { button } from "../components.js";
import { control } from "../decisions/send.js";
import { toolCall } from "../decisions/subject.js";
import { attempt, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { count, hasEnded } from "../format.js";
import { budgetFields, budgetsIn } from "../views/budgets.js";
import { secretFields } from "../views/secrets.js";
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
    can("erase") && button("Erase", () => eraseGoal(goal), "plain"),
    stopped && can("decide") && button("Retry", () => retry(goal), "primary"),
    !hasEnded(goal) && can("submit") && button("Send a message", () => openMessageForm(goal)),
    hasEnded(goal)
      ? can("submit") && button("Follow up", () => openFollowUpForm(goal))
      : can("submit", "decide") && button("Cancel goal", () => cancel(goal)),
  );
}

export function redoButton(goal, step) {
  const ended = ["completed", "failed"].includes(step.status);
  return ended && can("decide") && button("Redo from here", () => retry(goal, step.id));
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
    const [fields, secrets] = secretFields(preview.secrets);
    openDialog({
      title: step ? "Redo from this step?" : "Retry this goal?",
      action: step ? "Redo" : "Retry",
      danger: preview.effects.length > 0,
      content: [
        !step && h("p", "The goal goes on from where it stopped. Completed steps keep their results."),
        goal.error && h("p.quiet.prose", goal.error),
        runsAgain(preview),
        fields,
        h("details", { open: !step }, h("summary", "New budgets"), budgetFields("unchanged")),
      ],
      submit: (form) =>
        control(goal, "retry", { step, secrets: secrets(), ...budgetsIn(form) }, preview.plan_version),
    });
  });
}

function runsAgain({ steps, effects }) {
  const more = steps.length > NAMED_STEPS && ` and ${count(steps.length - NAMED_STEPS, "other")}`;
  return [
    steps.length > 0 &&
      h("p", "These steps run again: ", h("span.id", steps.slice(0, NAMED_STEPS).join(", ")), more, "."),
    mayRepeat(effects),
  ];
}

/** Warns of the unsafe calls that a retry may make again. Those of a batch have a `row`. */
export function mayRepeat(effects) {
  const effect = ({ row, step, tool, args, outcome }) =>
    h("li", row && `Row ${row}: `, h("b.id", step), ` ${OUTCOMES[outcome]}:`, toolCall(tool, args));
  return (
    effects.length > 0 &&
    h(
      ".planned",
      h("p.error", h("b", `${count(effects.length, "side effect")} may happen a second time.`)),
      h("p.quiet", "goalq asks again only before it repeats a call exactly, and not if that call had failed."),
      h("ol", { "aria-label": "Side effects" }, effects.map(effect)),
    )
  );
}
