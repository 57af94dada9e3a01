// Each version of the plan: why it came about, and what it changed.

import { h } from "../dom.js";
import { stepLink, stepLinks } from "../components.js";
import { describeDecision } from "../decisions/request.js";
import { brief, count, duration, hasEnded, work } from "../format.js";

const CAUSES = {
  plan: "Corrected",
  replan: "Replanned",
  fallback: "Fell back",
  expand: "Split into child steps",
  revise: "Revised",
  edit: "Edited by a person",
  retry: "Retried",
};
const OUTCOMES = {
  corrected: "The model corrected this",
  dismissed: "The model stood by this",
  declined: "The model declined over this",
  unanswered: "Not answered",
};
const DESCRIBED = 4;
const LATEST_SPLITS = 20;

/** Whether a change altered the plan's course, rather than making the plan or filling it in. */
export const isRevision = (change) => change.version > 1 && change.cause !== "expand";

export function changesPanel(page) {
  const { changes } = page.history;
  const splits = changes.filter((change) => change.cause === "expand");
  const leftOut = new Set(splits.slice(0, -LATEST_SPLITS));
  const steps = new Map(page.goal.steps.map((step) => [step.id, step]));
  return h(
    "aside.card.changes",
    { key: "changes", "aria-label": "Plan changes" },
    h("header", h("h2", "Plan changes")),
    changes.filter((change) => !leftOut.has(change)).map((change) => entry(page, change, steps)),
    unmetRequests(page),
    leftOut.size > 0 && h("p.quiet", `Not listed: ${count(leftOut.size, "earlier split")} into child steps.`),
    h("p.quiet", changes.length ? "Choose a step to see its transcript." : "None yet."),
    doubtLog(page.goal),
    decisionLog(page.goal),
  );
}

function entry(page, change, steps) {
  const focused = page.chosen.version === change.version;
  const onclick = () => page.choose({ version: focused ? null : change.version });
  const title = `v${change.version} ${change.version === 1 ? "Planned" : (CAUSES[change.cause] ?? change.cause)}`;
  const unlisted = change.reasons.length - DESCRIBED;
  return h(
    "article.change",
    { key: change.version, class: isRevision(change) && "revision" },
    h(
      "header",
      h(
        "button.plain",
        { onclick, "aria-pressed": `${focused}`, title: "Mark its steps in the graph" },
        title,
      ),
      h("small", `at ${duration(change.at - page.start)}`),
    ),
    change.reasons.slice(0, DESCRIBED).map((reason) => cause(page.goal, reason)),
    change.for_answer && h("p", "The answer lacked something that the goal asked for."),
    unlisted > 0 && h("p.quiet", `And ${count(unlisted, "other step")}.`),
    ["added", "replaced", "removed"].map((verb) => touched(page.goal, change, verb, steps)),
  );
}

function cause(goal, { step, tool, error, request }) {
  const link = stepLink(goal.id, step);
  if (request !== undefined) return h("p.cause.request", link, " asked for a revision: ", request);
  return h("p.cause", link, ` failed${tool ? ` after calling ${tool}` : ""}: `, brief(error ?? ""));
}

/** A replanner may look at a request and leave the plan as it is, which makes no version. */
function unmetRequests({ goal, history }) {
  const requests = [...history.reasons.values()].filter(({ request }) => request !== undefined);
  const title = hasEnded(goal) ? "Not changed" : "Not changed so far";
  return (
    requests.length > 0 &&
    h(
      "article.change",
      h("b", title),
      requests.map((reason) => cause(goal, reason)),
    )
  );
}

function doubtLog(goal) {
  const line = (doubt) => h("li", h("strong", `${OUTCOMES[doubt.outcome]}: `), doubt.message);
  const log = h("ol.decisions", { "aria-label": "Doubts" }, goal.doubts.map(line));
  return goal.doubts.length > 0 && [h("h2", "Doubts"), log];
}

function decisionLog(goal) {
  const line = (decision) =>
    h("li", decision.step && [stepLink(goal.id, decision.step), ": "], brief(describeDecision(decision)));
  const log = h("ol.decisions", { "aria-label": "Decisions" }, goal.decisions.map(line));
  return goal.decisions.length > 0 && [h("h2", "Decisions"), log];
}

function touched(goal, change, verb, steps) {
  const ids = change[verb];
  const line = (...content) => h("p.edit", h("span.verb", { class: verb }, verb), h("span", content));
  if (!ids.length || (change.cause === "expand" && verb === "replaced" && change.added.length)) return null;
  if (!isRevision(change) || ids.length > DESCRIBED) return line(stepLinks(goal.id, ids));
  // The report has a step's last form only, which says nothing of what an older change wrote.
  const form = (step) =>
    step && (verb === "removed" || step.revision === change.version) && ` ${brief(work(step), 120)}`;
  return ids.map((id) => line(stepLink(goal.id, id), h("span.quiet", form(steps.get(id)))));
}
