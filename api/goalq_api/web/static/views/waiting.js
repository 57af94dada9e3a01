// One list of all that waits for a person.

import { get } from "../api.js";
import { draw, h } from "../dom.js";
import { poll } from "../refresh.js";
import { button, faultBanner, metadataChips } from "../components.js";
import { goalAddress } from "../routes.js";
import { brief } from "../format.js";
import { inArrivalOrder, waitCard } from "./decisions.js";

const PAGE_SIZE = 100;

export function showWaiting(main, _, signal) {
  document.title = "Waiting · goalq";
  const ordered = inArrivalOrder();
  let pages = 1;
  const showMore = () => {
    pages += 1;
    refresh();
  };
  const show = (found, fault) =>
    draw(
      main,
      h("h1", "Waiting for a person"),
      faultBanner(fault, found),
      h(".waits", found && cards(ordered(found.goals))),
      found?.next && button("Show older goals", showMore),
    );
  const refresh = poll(
    () => load(pages, signal),
    show,
    () => 2000,
    signal,
  );
}

async function load(pages, signal) {
  const found = { goals: [], next: null };
  do {
    const after = found.next ? `&after=${encodeURIComponent(found.next)}` : "";
    const page = await get(`v1/goals?status=attention&limit=${PAGE_SIZE}${after}`, signal);
    found.goals.unshift(...page.goals.reverse());
    found.next = page.next;
  } while (found.next && --pages > 0);
  return found;
}

function cards(waits) {
  const about = (goal) =>
    h(
      ".about",
      h("a.line", { href: goalAddress(goal.id) }, brief(goal.goal) || goal.id),
      metadataChips(goal.metadata),
    );
  if (!waits.length) return h("p.empty", "Nothing waits for a person.");
  return waits.map(({ goal, wait }) => waitCard(goal, wait, about(goal)));
}
