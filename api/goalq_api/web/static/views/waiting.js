// One list of all that waits for a person, oldest first.

import { get } from "../api.js";
import { button, faultBanner, metadataChips } from "../components.js";
import { RequestList } from "../decisions/list.js";
import { draw, h } from "../dom.js";
import { onErasure } from "../erasures.js";
import { brief } from "../format.js";
import { poll } from "../refresh.js";
import { goalAddress } from "../routes.js";

const PAGE_SIZE = 100;

export function showWaiting(main, _, signal) {
  document.title = "Waiting · goalq";
  const requests = new RequestList(redraw);
  let [pages, found, fault] = [1, null, null];

  function redraw() {
    draw(
      main,
      h("h1", "Waiting for a person"),
      faultBanner(fault, found),
      requests.cards(about),
      found && !found.next && !requests.open.length && h("p.empty", "Nothing waits for a person."),
      found?.next && button("Show newer goals", showMore),
    );
    if (found) requests.holdMoved(main);
  }

  function showMore() {
    pages += 1;
    refresh();
  }

  async function look() {
    const listed = await load(pages, signal);
    await requests.takeSummaries(listed.goals, signal);
    return listed;
  }

  function show(...latest) {
    [found, fault] = latest;
    redraw();
  }

  const refresh = poll(look, show, () => 2000, signal);
  onErasure(() => requests.closed.length, () => requests.reloadClosed().then(redraw), signal);
}

async function load(pages, signal) {
  const found = { goals: [], next: null };
  do {
    const after = found.next ? `&after=${encodeURIComponent(found.next)}` : "";
    const page = await get(`v1/goals?status=attention&oldest_first=true&limit=${PAGE_SIZE}${after}`, signal);
    found.goals.push(...page.goals);
    found.next = page.next;
  } while (found.next && --pages > 0);
  return found;
}

function about(goal) {
  const link = h("a.line", { href: goalAddress(goal.id) }, brief(goal.goal) || goal.id);
  return h(".about", link, metadataChips(goal.metadata));
}
