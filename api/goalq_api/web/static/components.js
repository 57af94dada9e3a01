// Small things that several views show.

import { h } from "./dom.js";
import { filterFor } from "./metadata_filter.js";
import { goalAddress, goalsAddress } from "./routes.js";
import { asText, brief, count, statusName } from "./format.js";

const FOLDED_OVER = 20_000;

export const badge = (status) => h("span.badge", { "data-status": status }, statusName(status));

export const button = (label, onclick, kind) => h("button", { type: "button", class: kind, onclick }, label);

export const stepLink = (goalId, step) => h("a.id", { href: goalAddress(goalId, { step }) }, step);

/** Links to the first few of the steps. */
export function stepLinks(goalId, ids, limit = 6) {
  const links = ids.slice(0, limit).map((id, index) => [index > 0 && ", ", stepLink(goalId, id)]);
  return [links, ids.length > limit && ` and ${count(ids.length - limit, "other")}`];
}

/** A value in full. The end of a very long one is folded, since laying it out would stall the page. */
export function value(shown, limit = FOLDED_OVER) {
  const text = asText(shown, 2);
  const rest = text.slice(limit);
  return h(
    "pre.value",
    { class: typeof shown === "string" && "prose" },
    text.slice(0, limit),
    rest && h("details", h("summary", count(rest.length, "more character")), rest),
  );
}

export function metadataChips(metadata) {
  return Object.entries(metadata).map(([name, held]) => {
    const pair = filterFor(name, asText(held));
    const title = "Show the goals with this metadata";
    return h("a.chip", { href: goalsAddress({ metadata: pair }), title }, brief(pair, 60));
  });
}

/** Over `stale` content the banner floats, so that it pushes nothing from under the pointer. */
export function faultBanner(fault, stale) {
  const note = stale ? " What is shown may be out of date." : "";
  return h(".fault", { role: "alert", class: stale && "floating" }, fault && `${fault.message}${note}`);
}

/** A row of choices, of which the one at `current` is marked. Each is [value, label]. */
export function choices(label, options, current, choose) {
  const choice = ([option, name]) =>
    h(
      "button",
      { type: "button", "aria-pressed": `${option === current}`, onclick: () => choose(option) },
      name,
    );
  return h(".choices", { role: "group", "aria-label": label }, options.map(choice));
}
