// The chosen step: what it was to do, what it spent, and its transcript.

import { fallback } from "../decisions/subject.js";
import { h } from "../dom.js";
import { badge, button, stepLink, stepLinks, value } from "../components.js";
import { goalAddress } from "../routes.js";
import * as words from "../format.js";
import { redoButton } from "./controls.js";
import { openStepPrompts } from "./prompts.js";
import { KINDS, needs } from "./spans.js";
import { transcript } from "./transcript.js";
import { describeWait, signalButton } from "./waits.js";

export function stepPanel(page, step) {
  const { goal, detail, history } = page;
  const section = (title, content) => h("section", { "aria-label": title }, h("h3", title), content);
  const marks = history.steps.get(step.id) ?? [];
  const showPrompt = (entry) => openStepPrompts(goal, step.id, entry);
  const loaded = detail?.id === step.id && transcript(detail.transcript, marks, showPrompt);
  return h(
    "aside.card.step",
    { key: `step ${step.id}`, "aria-label": "Step" },
    h(
      "header",
      h("h2.id", step.id),
      badge(step.status),
      h("a.close", { href: goalAddress(goal.id), "aria-label": "Close" }, "×"),
    ),
    step.task ? value(step.task) : h(".call", h("b", step.tool ?? step.template ?? "code"), value(step.args)),
    step.code && h("pre.value", step.code),
    fallback(step),
    h(
      "dl.facts",
      facts(page, step)
        .filter(([, fact]) => fact)
        .map(([name, fact]) => [h("dt", name), h("dd", fact)]),
    ),
    h(
      ".actions",
      signalButton(step, loaded ? detail.transcript : []),
      step.task && step.attempts > 0 && button("Prompts", () => showPrompt()),
      flowerLink(page.server.info, step),
      redoButton(goal, step),
    ),
    step.when && section("Runs only if", value(step.when)),
    step.for_each && section("For each of", value(step.for_each)),
    step.error && section("Error", h(".error", value(step.error), h("p.id", step.error_code))),
    step.status === "completed" && section("Result", value(step.result)),
    section("Transcript", [detail?.fault && h("p.error", detail.fault.message), loaded]),
  );
}

function facts({ goal, spans, accounts }, step) {
  const { usage, times: spent, descendants } = accounts.get(step.id);
  const reasons = new Set(
    spans
      .get(step.id)
      .filter((span) => span.kind === "limited")
      .map((span) => span.reason),
  );
  const links = (ids) => ids.length > 0 && stepLinks(goal.id, ids, 12);
  const times = [...spent]
    .sort((a, b) => b[1] - a[1])
    .map(([kind, ms]) => `${words.duration(ms)} ${KINDS[kind]}`);
  const cached = usage.cached_tokens ? ` (${Math.round((100 * usage.cached_tokens) / usage.prompt_tokens)}% cached)` : "";
  const split = `${words.figure(usage.prompt_tokens)} in${cached}, ${words.figure(usage.completion_tokens)} out`;
  const calls = words.count(usage.model_calls, "model call");
  return [
    ["Now", describeWait(step)],
    ["Skipped", step.skipped_by && ["the condition of ", stepLink(goal.id, step.skipped_by), " is false"]],
    ["Includes", descendants > 0 && `${words.count(descendants, "child step")}, added up`],
    ["Time", words.dotted(...times)],
    ["Limit", [...reasons].join(" ")],
    ["Tokens", usage.model_calls && `${words.tokens(usage)}: ${split}`],
    ["Cost", (usage.model_calls || usage.cost) && `${words.cost(usage) || "unknown"} for ${calls}`],
    ["Attempts", step.attempts > 1 && step.attempts],
    ["Needs", links(needs(step))],
    ["Feeds", links(goal.steps.filter((other) => needs(other).includes(step.id)).map((other) => other.id))],
    ["Parent", step.parent && stepLink(goal.id, step.parent)],
    [
      "Optional",
      step.optional &&
        (step.parent ? "its parent decides whether it can do without it" : "the goal goes on if it fails"),
    ],
    ["Provides", step.serves],
    ["Tools", step.tools && (step.tools.join(", ") || "none")],
    ["Agent", step.agent],
    ["Worker", step.worker],
    ["Task", step.task_id && h("span.id", step.task_id)],
  ];
}

function flowerLink(info, step) {
  if (!step.task_id || !/^https?:\/\//i.test(info?.flower_url ?? "")) return null;
  const href = `${info.flower_url.replace(/\/+$/, "")}/task/${encodeURIComponent(step.task_id)}`;
  return h("a.button", { href, target: "_blank", rel: "noopener" }, "Open in Flower");
}
