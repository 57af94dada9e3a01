// Three answers at the top of a goal: what holds it up, where its time went, and what it cost.

import { h } from "../dom.js";
import { stepLink, stepLinks } from "../components.js";
import * as words from "../format.js";
import { totals } from "./critical_path.js";
import { KINDS, length } from "./spans.js";

const STATUSES = ["completed", "in_progress", "blocked", "failed", "pending", "skipped"];
// Work that has been queued for longer than this, while none of the goal's runs, is worth a question.
const PATIENCE_MS = 3000;

export const glance = (page) => h(".glance", progress(page), time(page), spending(page));

/** `parts` are [attributes that colour it, amount, label]. */
function card(title, headline, parts, remark) {
  const shown = parts.filter(([, amount]) => amount > 0);
  const whole = words.sum(shown, ([, amount]) => amount);
  const slice = ([colour, amount, title]) =>
    h("i", { ...colour, title, style: { flexGrow: (100 * amount) / whole } });
  return h(
    "section.card",
    { "aria-label": title },
    h("header", h("h2", title), h("strong", headline)),
    h(".shares", shown.map(slice)),
    h(
      ".legend",
      shown.map(([colour, , label]) => h("span", colour, label)),
    ),
    h("p.remark", remark),
  );
}

function progress(page) {
  const { steps, replans } = page.goal;
  const counts = new Map(
    STATUSES.map((status) => [status, steps.filter((step) => step.status === status).length]),
  );
  const parts = [...counts].map(([status, n]) => [
    { "data-status": status },
    n,
    `${n} ${words.statusName(status)}`,
  ]);
  const done = steps.length
    ? `${counts.get("completed")} of ${words.count(steps.length, "step")}`
    : "No plan";
  return card("Progress", words.dotted(done, replans && words.count(replans, "replan")), parts, holdup(page));
}

function holdup(page) {
  const { goal } = page;
  const withStatus = (status) => goal.steps.filter((step) => step.status === status).map((step) => step.id);
  const failed =
    withStatus("failed").length > 0 &&
    h("span", "Failed: ", stepLinks(goal.id, withStatus("failed"), 3), ".");
  if (words.hasEnded(goal)) return failed;
  const open = [...page.spans.values()].flat().filter((span) => span.open);
  const remarks = ["person", "running", "delayed", "queued"].map((kind) => openRemark(page, open, kind));
  return [failed, open.length ? remarks : betweenSteps(page, failed)];
}

function openRemark({ goal }, open, kind) {
  const spans = open.filter((span) => span.kind === kind).sort((a, b) => a.start - b.start);
  if (!spans.length) return null;
  const [{ step, reason }, waited] = [spans[0], length(spans[0])];
  const others = spans.length > 1 && ` (and ${words.count(spans.length - 1, "other")})`;
  const starved = kind === "queued" && waited > PATIENCE_MS && !open.some((span) => span.kind === "running");
  const why = reason ? `: ${words.brief(reason, 120).replace(/\.$/, "")}. ` : ". ";
  const sentence = [
    stepLink(goal.id, step),
    ` has been ${KINDS[kind]} for ${words.duration(waited)}`,
    others,
    why,
  ];
  return h("span", sentence, starved && h("b", "Is a worker free on its queue? "));
}

function betweenSteps({ goal, start, end }, failed) {
  if (goal.waiting.length) return "It waits for a person.";
  if (goal.status === "planning") return "A worker is making the plan.";
  if (goal.status === "running")
    return failed ? "A replan is due." : "No step is running: a replan or the answer is due.";
  const question = end - start > PATIENCE_MS && h("b", `Is a worker free on the queue ${goal.queue}?`);
  return ["No worker has taken it yet. ", question];
}

function time({ goal, path, start, end }) {
  const parts = totals(path, "kind")
    .filter(([, ms]) => ms >= (end - start) / 200)
    .map(([kind, ms]) => [{ "data-kind": kind }, ms, `${words.duration(ms)} ${KINDS[kind]}`]);
  const [step, ms] = totals(path, "step")[0] ?? [];
  const [mostly] =
    totals(
      path.filter((span) => span.step === step),
      "kind",
    )[0] ?? [];
  const remark = step && [
    stepLink(goal.id, step),
    ` accounts for ${words.percent(ms, end - start)}, mostly ${KINDS[mostly]}.`,
  ];
  return card("Time", words.duration(end - start), parts, remark);
}

function spending({ goal }) {
  const { usage, steps } = goal;
  if (!usage.model_calls) return card("Cost", "No model calls", [], null);
  const priced = usage.cost > 0;
  const amount = (spent) => (priced ? (spent.cost ?? 0) : words.tokenCount(spent));
  const share = (part) => words.percent(part, amount(usage));
  const inSteps = words.sum(steps, (step) => amount(step.usage));
  const inPlans =
    usage.model_calls > words.sum(steps, (step) => step.usage.model_calls) ? amount(usage) - inSteps : 0;
  const parts = [
    [{ "data-kind": "running" }, inSteps, `${share(inSteps)} steps`],
    [{ "data-kind": "planning" }, inPlans, `${share(inPlans)} plans and answer`],
  ];
  const dearest = inSteps > 0 && words.most(steps, (step) => amount(step.usage));
  const remark = [
    dearest && [stepLink(goal.id, dearest.id), ` accounts for ${share(amount(dearest.usage))} of it. `],
    `${words.count(usage.model_calls, "model call")}${usage.cost === null ? ", of unknown price" : ""}.`,
  ];
  return card("Cost", words.dotted(words.cost(usage), `${words.tokens(usage) || 0} tokens`), parts, remark);
}
