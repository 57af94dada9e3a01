// The fields in which a person sets what a goal may spend.

import { field } from "../dialog.js";
import { h } from "../dom.js";

const BUDGETS = {
  max_cost: ["Max cost", "any"],
  max_tokens: ["Max tokens", 1],
  max_model_calls: ["Max model calls", 1],
  max_replans: ["Max replans", 1],
  max_iterations: ["Max turns a step", 1],
  deadline_seconds: ["Deadline, seconds", "any"],
};

export const BUDGET_NAMES = Object.keys(BUDGETS);

export function budgetFields(placeholder, values = {}) {
  const input = ([name, [label, step]]) =>
    field(label, h("input", { name, type: "number", min: 0, step, placeholder, value: values[name] }));
  return h(".fields", Object.entries(BUDGETS).map(input));
}

export function budgetsIn(form) {
  const given = BUDGET_NAMES.filter((name) => form[name]);
  return Object.fromEntries(given.map((name) => [name, Number(form[name])]));
}
