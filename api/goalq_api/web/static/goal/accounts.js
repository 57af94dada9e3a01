// What each step took and cost together with its children. The top-level steps and the rest add up to the goal.

import { length } from "./spans.js";

const COUNTS = ["model_calls", "prompt_tokens", "completion_tokens", "cached_tokens"];

/** By step id: {usage, times, start, end, children, descendants, root, depth}. `times` has ms by kind. */
export function stepAccounts(goal, spans) {
  const accounts = new Map(goal.steps.map((step) => [step.id, ownAccount(step, spans.get(step.id))]));
  for (const step of goal.steps) accounts.get(step.parent)?.children.push(step);
  const addUp = (step, root, depth) => {
    const account = Object.assign(accounts.get(step.id), { root, depth });
    for (const child of account.children) addTo(account, addUp(child, root, depth + 1));
    return account;
  };
  for (const step of topLevel(goal)) addUp(step, step.id, 0);
  return accounts;
}

export const topLevel = (goal) => goal.steps.filter((step) => step.parent === null);

/** What the planner, the replans and the answer used: the goal's usage less that of its steps. */
export function usageOutsideSteps(goal) {
  const rest = goal.steps.reduce((usage, step) => combined(usage, step.usage, -1), goal.usage);
  return rest.model_calls > 0 ? rest : { ...rest, cost: null };
}

function ownAccount(step, spans) {
  const times = new Map();
  for (const span of spans) times.set(span.kind, (times.get(span.kind) ?? 0) + length(span));
  const [start, end] = [spans[0]?.start ?? Infinity, spans.at(-1)?.end ?? -Infinity];
  return { usage: step.usage, times, start, end, children: [], descendants: 0 };
}

function addTo(account, child) {
  account.usage = combined(account.usage, child.usage, 1);
  for (const [kind, ms] of child.times) account.times.set(kind, (account.times.get(kind) ?? 0) + ms);
  account.start = Math.min(account.start, child.start);
  account.end = Math.max(account.end, child.end);
  account.descendants += 1 + child.descendants;
}

const isEmpty = (usage) => !usage.cost && COUNTS.every((name) => !usage[name]);

/** A sum with an unknown price in it, or in two currencies, has no cost. */
function combined(a, b, sign) {
  if (isEmpty(b)) return a;
  if (isEmpty(a) && sign > 0) return b;
  const priced = a.cost !== null && b.cost !== null && a.currency === b.currency;
  return {
    ...Object.fromEntries(COUNTS.map((name) => [name, a[name] + sign * b[name]])),
    cost: priced ? Math.max(a.cost + sign * b.cost, 0) : null,
    currency: a.currency,
    estimated: a.estimated || b.estimated,
  };
}
