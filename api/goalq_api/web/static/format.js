// Figures and values in few words.

import { stringify } from "./json.js";

const FINAL = ["completed", "failed", "cancelled"];
const STATUS_NAMES = { in_progress: "running", blocked: "waiting" };

export const hasEnded = (goal) => FINAL.includes(goal.status);
export const statusName = (status) => STATUS_NAMES[status] ?? status;
export const figure = (number) => number.toLocaleString("en");
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const percent = (part, whole) => `${Math.round((100 * part) / (whole || 1))}%`;
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

/** The first of the items with the highest score. */
export function most(items, score) {
  return items.reduce((best, item) => (score(item) > score(best) ? item : best), items[0]);
}

export function duration(ms) {
  if (ms < 999.5) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function moment(text) {
  const date = new Date(text);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], {
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hour12: false,
  });
}

export const tokenCount = (usage) => usage.prompt_tokens + usage.completion_tokens;

export function tokens(usage) {
  return tokenCount(usage) ? `${usage.estimated ? "~" : ""}${figure(tokenCount(usage))}` : "";
}

export function cost(usage) {
  if (usage.cost === null || !(usage.model_calls || usage.cost)) return "";
  const digits = usage.cost < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return `${usage.cost.toLocaleString("en", digits)} ${usage.currency ?? ""}`.trim();
}

export const asText = (value, indent = 0) => (typeof value === "string" ? value : stringify(value, indent));

export function brief(text, maxChars = 300) {
  return text.length > maxChars ? `${[...text.slice(0, maxChars)].slice(0, -1).join("")}…` : text;
}

/** What a step does, in a line. */
export function work(step) {
  if (!step.tool) return brief(step.task ?? step.code ?? "");
  const given = Object.entries(step.args).map(([name, value]) => `${name}=${stringify(value)}`);
  return brief(`${step.tool}(${given.join(", ")})`);
}
