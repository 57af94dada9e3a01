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

export function budgetFields(placeholder) {
  const input = ([name, [label, step]]) =>
    field(label, h("input", { name, type: "number", min: 0, step, placeholder }));
  return h(".fields", Object.entries(BUDGETS).map(input));
}

export function budgetsIn(form) {
  const given = Object.keys(BUDGETS).filter((name) => form[name]);
  return Object.fromEntries(given.map((name) => [name, Number(form[name])]));
}
