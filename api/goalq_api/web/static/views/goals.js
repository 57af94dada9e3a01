// The list of goals, with its filters.

import { get, now } from "../api.js";
import { draw, h } from "../dom.js";
import { parseFilter } from "../metadata_filter.js";
import { poll } from "../refresh.js";
import { badge, choices, faultBanner, metadataChips } from "../components.js";
import { goalAddress, goalsAddress } from "../routes.js";
import { brief, cost, count, duration, moment, tokens } from "../format.js";

const PAGE_SIZE = 50;
const STATUSES = ["queued", "planning", "running", "waiting", "completed", "partial", "failed", "cancelled"];
const STATUS_CHOICES = [
  ["", "all"],
  ["attention", "needs a person"],
  ...STATUSES.map((name) => [name, name]),
];
// The filters that the Overview's links set.
const NARROWINGS = { cause: "cause", failed_tool: "failing tool", since: "submitted since", until: "before" };

/** A new filter replaces the view, and the box that it was typed in. */
let wasTyping = false;

export function showGoals(main, query, signal) {
  document.title = "Goals · goalq";
  const list = h("");
  main.append(h("h1.unseen", "Goals"), filters(query), list);
  if (wasTyping) main.querySelector("input").focus();
  wasTyping = false;
  const show = (page, fault) => draw(list, faultBanner(fault, page), page && listing(page, query));
  poll(
    () => get(`v1/goals?${apiQuery(query)}`, signal),
    show,
    () => 2000,
    signal,
  );
}

function apiQuery({ metadata, ...given }) {
  const query = new URLSearchParams({ limit: PAGE_SIZE });
  for (const name of ["status", "after", ...Object.keys(NARROWINGS)]) if (given[name]) query.set(name, given[name]);
  for (const [name, wanted] of parseFilter(metadata ?? "")) query.append(`metadata.${name}`, wanted);
  return query;
}

function filters(query) {
  const { status = "", metadata = "" } = query;
  const hint = "Metadata: customer=42";
  const input = h("input", { type: "search", value: metadata, placeholder: hint, "aria-label": "Metadata" });
  const changed = (change) => goalsAddress({ ...query, after: null, ...change });
  const go = (chosen) => (location.hash = changed({ status: chosen, metadata: input.value.trim() }));
  const onsubmit = (event) => {
    event.preventDefault();
    wasTyping = input.value.trim() !== metadata;
    if (wasTyping) go(status);
  };
  // Esc and the box's own button empty it, and submit nothing.
  input.oninput = (event) => input.value || event.inputType || onsubmit(event);
  input.onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    input.value = "";
    onsubmit(event);
  };
  const chip = ([name, label]) =>
    query[name] && h("a.chip", { href: changed({ [name]: null }), title: "Remove this filter" }, `${label} ${query[name]} ✕`);
  const narrowed = h(".notes", Object.entries(NARROWINGS).map(chip));
  return h("form.filters", { onsubmit }, choices("Status", STATUS_CHOICES, status, go), narrowed, input);
}

function listing({ goals, next }, query) {
  const link = (label, after) => h("a", { href: goalsAddress({ ...query, after }) }, label);
  return [
    goals.length ? table(goals) : h("p.empty", emptiness(query, next)),
    h("nav.pages", query.after && link("← Newest", null), next && link("Older →", next)),
  ];
}

function emptiness(query, next) {
  if (next) return "None of the goals looked at so far match. Older ones may.";
  if (query.since) return "No goal matches. The Overview also counts goals that have expired or been erased.";
  return Object.keys(query).length ? "No goal matches." : "No goals yet. Submit one with New goal.";
}

function table(goals) {
  const numbers = ["Time", "Tokens", "Cost"].map((name) => h("th.number", name));
  const head = h("tr", h("th", "Status"), h("th", "Goal"), h("th.number", "Submitted"), numbers);
  return h("table.goals.card", h("thead", head), h("tbody", goals.map(row)));
}

function row(goal) {
  const end = goal.finished_at ? Date.parse(goal.finished_at) : now();
  return h(
    "tr",
    { key: goal.id },
    h("td", badge(goal.status)),
    h("td.about", h("a.line", { href: goalAddress(goal.id) }, brief(goal.goal) || goal.id), notes(goal)),
    h("td.number.quiet", { title: goal.created_at }, moment(goal.created_at)),
    h("td.number", duration(end - Date.parse(goal.created_at))),
    h("td.number.tokens", tokens(goal.usage)),
    h("td.number", cost(goal.usage)),
  );
}

function notes(goal) {
  return h(
    ".notes",
    goal.error && h("span.error.line", brief(goal.error)),
    goal.waiting.length > 0 && h("span.attention.line", brief(goal.waiting[0].reason)),
    goal.replans > 0 && h("span", count(goal.replans, "replan")),
    goal.partial && goal.status === "completed" && h("span.attention.line", brief(["partial", ...goal.missing.slice(0, 1)].join(": "))),
    metadataChips(goal.metadata).slice(0, 4),
  );
}
