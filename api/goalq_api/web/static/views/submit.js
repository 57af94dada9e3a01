// The form that submits a goal.

import { post } from "../api.js";
import { field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { randomToken, stringify, typed } from "../json.js";
import { goalAddress } from "../routes.js";
import { budgetFields, budgetsIn } from "./budgets.js";

const STRATEGIES = ["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"];

/** With `earlier`, the new goal follows that one. */
export function openSubmitForm(earlier) {
  // If a reply is lost and the person submits the same again, the goal is not run, and paid for, twice.
  let sent = {};
  openDialog({
    title: earlier ? "Follow up" : "New goal",
    action: "Submit",
    content: fields(earlier),
    async submit(form) {
      const body = { ...specIn(form), follows: earlier?.id };
      if (sent.text !== stringify(body)) sent = { text: stringify(body), key: randomToken() };
      const goal = await post("v1/goals", body, { "Idempotency-Key": sent.key });
      location.hash = goalAddress(goal.id);
    },
  });
}

function fields(earlier) {
  const select = (name, options) =>
    h(
      "select",
      { name },
      options.map((option) => h("option", option)),
    );
  const code = (name, placeholder, text) =>
    h("textarea.code", { name, placeholder, rows: 2, spellcheck: "false" }, text);
  // The queue of a `goalq run` ends with its worker.
  const queue = earlier?.queue.startsWith("goalq.run.") ? undefined : earlier?.queue;
  const inherited = Object.keys(earlier?.metadata ?? {}).length > 0 && stringify(earlier.metadata);
  return [
    field(
      "Goal",
      h("textarea", { name: "goal", rows: 4, required: true, placeholder: "What should be done?" }),
    ),
    h("label.check", h("input", { name: "approve_plan", type: "checkbox" }), "Let me approve the plan first"),
    h(
      "details",
      { open: Boolean(inherited) },
      h("summary", "More options"),
      h(
        ".fields",
        field("Strategy", select("strategy", STRATEGIES)),
        field("Priority", select("priority", ["normal", "high", "low"])),
        field("Queue", h("input", { name: "queue", placeholder: "goalq", value: queue })),
      ),
      budgetFields("default"),
      field("Tools, with commas between", h("input", { name: "tools", placeholder: "all" })),
      field("Context, for the model", h("textarea", { name: "context", rows: 2 })),
      field("Metadata, as JSON", code("metadata", '{"customer": 42}', inherited)),
      field("A ready plan, as JSON", code("plan", '{"steps": [{"id": "a", "task": "…"}]}')),
    ),
  ];
}

function specIn(form) {
  const given = (name, read = (text) => text) => (form[name].trim() ? read(form[name].trim()) : undefined);
  return {
    goal: form.goal,
    strategy: form.strategy,
    priority: form.priority,
    approve_plan: "approve_plan" in form,
    queue: given("queue"),
    tools: given("tools", (text) => text.split(/[\s,，]+/).filter(Boolean)),
    context: given("context"),
    metadata: given("metadata", (text) => typed(text, "The metadata")),
    plan: given("plan", (text) => typed(text, "The plan")),
    ...budgetsIn(form),
  };
}
