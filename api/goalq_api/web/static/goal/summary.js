// Three answers at the top of a goal: what holds it up, where its time went, and what it cost.

import { h } from "../dom.js";
import { stepLink, stepLinks } from "../components.js";
import * as words from "../format.js";
import { goalAddress } from "../routes.js";
import { topLevel, usageOutsideSteps } from "./accounts.js";
import { totals } from "./critical_path.js";
import { KINDS, length } from "./spans.js";
import { waitsCard } from "./waits.js";

const STATUSES = ["completed", "in_progress", "blocked", "failed", "pending", "skipped"];
// Work that has been queued for longer than this, while none of the goal's runs, is worth a question.
const PATIENCE_MS = 3000;

export const glance = (page) => [
  waitsCard(page.goal),
  h(".glance", progress(page), time(page), spending(page)),
];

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
  const open = [...page.spans.values()].flat().filter((span) => span.open);
  if (words.hasEnded(goal)) return [failed, goal.stopping && openRemark(page, open, "running")];
  const remarks = ["person", "running", "external", "sleeping", "limited", "delayed", "queued"].map((kind) =>
    openRemark(page, open, kind),
  );
  return [failed, open.length ? remarks : betweenSteps(page, failed)];
}

function openRemark({ goal }, open, kind) {
  const spans = open.filter((span) => span.kind === kind).sort((a, b) => a.start - b.start);
  if (!spans.length) return null;
  const [{ step, reason }, waited] = [spans[0], length(spans[0])];
  const others = spans.length > 1 && ` (and ${words.count(spans.length - 1, "other")})`;
  const starved = kind === "queued" && waited > PATIENCE_MS && !open.some((span) => span.kind === "running");
  const why = reason && kind !== "sleeping" ? `: ${words.brief(reason, 120).replace(/\.$/, "")}. ` : ". ";
  const sentence = [
    stepLink(goal.id, step),
    ` has been ${KINDS[kind]} for ${words.duration(waited)}`,
    others,
    why,
  ];
  return h("span", sentence, starved && h("b", "Is a worker free on its queue? "));
}

function betweenSteps({ goal, start, end }, failed) {
  if (goal.plan_waits_for) return `Its plan waits for ${goal.plan_waits_for}.`;
  if (goal.waiting.length) return "It waits for a person.";
  if (goal.waits_for_goal === "(deleted)") return "It waits for a deleted goal's last call, which holds its concurrency key.";
  if (goal.waits_for_goal) {
    const holder = h("a.id", { href: goalAddress(goal.waits_for_goal) }, goal.waits_for_goal);
    return h("span", "It waits for goal ", holder, ", which holds its concurrency key.");
  }
  if (goal.undoing) return "It has stopped, and its writes are being undone.";
  if (goal.status === "planning") return "A worker is making the plan.";
  if (goal.status === "running")
    return failed ? "A replan is due." : "No step is running: a replan or the answer is due.";
  const question = end - start > PATIENCE_MS && h("b", `Is a worker free on the queue ${goal.queue}?`);
  return ["No worker has taken it yet. ", question];
}

function time({ goal, path, start, end, accounts }) {
  const parts = totals(path, "kind").map(([kind, ms]) => [
    { "data-kind": kind },
    ms,
    `${words.duration(ms)} ${KINDS[kind]}`,
  ]);
  const rooted = path.map((span) => ({ ...span, root: accounts.get(span.step)?.root }));
  const [root, ms] = totals(rooted, "root")[0] ?? [];
  if (root === undefined) return card("Time", words.duration(end - start), parts, null);
  const spans = rooted.filter((span) => span.root === root);
  const [[mostly]] = totals(spans, "kind");
  const longest = words.most(
    spans.filter((span) => span.kind === mostly),
    length,
  );
  const why = longest.failed ? `An attempt failed: ${longest.error}` : longest.reason;
  const remark = [
    withChildren(goal, accounts, root),
    ` accounts for ${words.percent(ms, end - start)}, mostly ${KINDS[mostly]}. `,
    why && words.brief(why, 160),
  ];
  return card("Time", words.duration(end - start), parts, remark);
}

function withChildren(goal, accounts, id) {
  const { descendants } = accounts.get(id);
  return [stepLink(goal.id, id), descendants > 0 && `, with its ${words.count(descendants, "child step")},`];
}

function spending({ goal, accounts }) {
  const { usage } = goal;
  if (!usage.model_calls && !usage.cost) return card("Cost", "No model calls", [], null);
  const amount = (spent) => (usage.cost > 0 ? (spent.cost ?? 0) : words.tokenCount(spent));
  const ofStep = (step) => amount(accounts.get(step.id).usage);
  const [inSteps, inPlans] = [words.sum(topLevel(goal), ofStep), amount(usageOutsideSteps(goal))];
  const stepShare = Math.round((100 * inSteps) / (inSteps + inPlans));
  const parts = [
    [{ "data-kind": "running" }, inSteps, `${stepShare}% steps`],
    [{ "data-kind": "planning" }, inPlans, `${100 - stepShare}% plans and answer`],
  ];
  const costliest = inSteps > 0 && words.most(topLevel(goal), ofStep);
  const remark = [
    costliest && [
      withChildren(goal, accounts, costliest.id),
      ` accounts for ${words.percent(ofStep(costliest), amount(usage))} of it. `,
    ],
    `${words.count(usage.model_calls, "model call")}${usage.cost === null ? ", of unknown price" : ""}.`,
  ];
  return card("Cost", words.dotted(words.cost(usage), `${words.tokens(usage) || 0} tokens`), parts, remark);
}
