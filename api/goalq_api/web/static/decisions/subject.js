// What a request asks a person to decide. Arguments are never shortened: they are what is being approved.

import { h } from "../dom.js";
import { asText, count, dotted } from "../format.js";
import { stringify, visible } from "../json.js";
import { isPlanApproval } from "./request.js";

const UNSCROLLED_STEPS = 20;

export function subject({ goal, pending }) {
  if (pending.kind === "question") return h("p.prose", pending.args?.question ?? pending.reason);
  const reason = h("p.prose", pending.reason);
  return [reason, isPlanApproval(pending) ? plan(goal) : pending.tool && toolCall(pending.tool, pending.args)];
}

/** A tool's name with its arguments. */
export const toolCall = (tool, args) => h(".call", h("b", tool), parts(args ?? {}));

const hasLines = (given) =>
  typeof given === "string" ? given.includes("\n") : Object.values(given ?? {}).some(hasLines);

/** A text of several lines, such as an email, is shown as its reader would see it. All else is JSON. */
function parts(whole) {
  const part = ([name, given]) => {
    const long = hasLines(given);
    const shown = !long ? stringify(given, 2) : typeof given === "string" ? visible(given) : parts(given);
    return h("", { class: long && "long" }, h("dt", stringify(name).slice(1, -1)), h("dd", shown));
  };
  return h("dl", Object.entries(whole).map(part));
}

/** What a step does instead if it fails. */
export function fallback({ fallback: instead }) {
  const work = instead && (instead.tool ? toolCall(instead.tool, instead.args) : h("p.prose", instead.task));
  return work && [h("small", `If it fails${instead.agent ? `, as the agent ${instead.agent}` : ""}:`), work];
}

function plan(goal) {
  const steps = goal.steps.filter((step) => step.status !== "skipped");
  const long = steps.length > UNSCROLLED_STEPS;
  return h(
    ".planned",
    h(
      "p.quiet",
      `Version ${goal.plan_version}, with ${count(steps.length, "step")}${long ? ". Scroll to see them all" : ""}:`,
    ),
    h("ol", { class: long && "long", "aria-label": "Planned steps" }, steps.map(plannedStep)),
  );
}

function plannedStep(step) {
  const needs = [...step.depends_on, ...step.soft_depends_on];
  const terms = dotted(
    needs.length > 0 && `after ${needs.join(", ")}`,
    step.when && `when ${step.when}`,
    step.for_each && `for each of ${asText(step.for_each)}`,
    step.tools && `tools: ${step.tools.join(", ") || "none"}`,
    step.agent && `agent: ${step.agent}`,
    step.verify && `checked by ${step.verify}`,
  );
  const called = step.tool ?? step.template ?? (step.code && "code");
  return h(
    "li",
    h("b.id", step.id),
    h("small", ` ${terms}`),
    called ? toolCall(called, step.args) : h("p.prose", step.task),
    step.code && h("pre.value", step.code),
    fallback(step),
  );
}
