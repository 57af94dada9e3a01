// A list of requests in which nothing moves under the pointer: new ones come last, and decided ones stay.

import { get, goalPath } from "../api.js";
import { REACTION_MS } from "../clicks.js";
import { button } from "../components.js";
import { closeDialogs } from "../dialog.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { requestCard } from "./card.js";
import { isPlanApproval, Request, requestKey } from "./request.js";

// A browser has six connections to a server, and the other views need some.
const LOADS_AT_ONCE = 3;

const since = ({ goal, pending }) => Date.parse(pending.since ?? goal.created_at);

export class RequestList {
  #requests = new Map();
  /** Where each card's buttons were last drawn, and until when they ignore clicks: {place, heldUntil}. */
  #drawn = null;
  #redraw;

  constructor(redraw) {
    this.#redraw = redraw;
  }

  get open() {
    return [...this.#requests.values()].filter((request) => !request.outcome);
  }

  /** Takes the full report of the one goal that the list is about. */
  takeReport(goal) {
    for (const request of this.#requests.values()) request.update(goal);
    this.#add([goal]);
  }

  /** Takes a list of waiting goals, and reads what summaries lack: the steps of a plan, and who decided. */
  async takeSummaries(summaries, signal) {
    const goals = new Map(summaries.map((goal) => [goal.id, goal]));
    const isListed = (request) => goals.has(request.goal.id) && request.waitsIn(goals.get(request.goal.id));
    for (const request of this.open.filter(isListed)) request.stillWaits();
    const gone = this.open.filter((request) => !isListed(request));
    // A step whose edited arguments were refused asks again.
    const isNew = (goal, pending) => !this.#requests.has(requestKey(goal, pending));
    const asksAgain = ({ goal: { id }, pending: { step } }) =>
      goals.get(id)?.waiting.some((pending) => pending.step === step && isNew(goals.get(id), pending));
    const edited = [...this.#requests.values()].filter((request) => request.wasEdited && asksAgain(request));
    await inBatches([...gone, ...edited], (request) => request.reload());
    const hasNewPlan = (goal) => goal.waiting.some((pending) => isPlanApproval(pending) && isNew(goal, pending));
    await inBatches(summaries.filter(hasNewPlan), async ({ id }) =>
      goals.set(id, await get(goalPath(id), signal)),
    );
    this.#add([...goals.values()]);
  }

  get closed() {
    return [...this.#requests.values()].filter((request) => request.outcome);
  }

  /** Reads the goals of the closed requests again, since they may have been erased. */
  reloadClosed() {
    return inBatches(this.closed, (request) => request.reload());
  }

  /** The request that shows `pending`, which a dialog has learned of before the list did. */
  #requestFor = (goal, pending) => {
    const key = requestKey(goal, pending);
    if (!this.#requests.has(key)) this.#requests.set(key, new Request(goal, pending, this.#redraw));
    return this.#requests.get(key);
  };

  #add(goals) {
    const entries = goals.flatMap((goal) => goal.waiting.map((pending) => ({ goal, pending })));
    for (const { goal, pending } of entries.sort((a, b) => since(a) - since(b))) this.#requestFor(goal, pending);
  }

  /** `heading(goal)` says which goal a card belongs to, where that is not plain. */
  cards(heading) {
    const isHeld = (key) => this.#drawn?.get(key)?.heldUntil > performance.now();
    const card = (request) =>
      requestCard(request, {
        heading: heading?.(request.goal),
        held: isHeld(request.key),
        requestFor: this.#requestFor,
      });
    for (const { key, goal } of this.closed.filter((request) => request.isGone)) {
      this.#requests.delete(key);
      closeDialogs(`:has([data-goal="${CSS.escape(goal.id)}"])`);
    }
    const over = this.closed;
    const clear = () => {
      for (const { key } of over) this.#requests.delete(key);
      this.#redraw();
    };
    return h(
      ".waits",
      { key: "waits" },
      [...this.#requests.values()].map(card),
      over.length > 0 &&
        h(".actions", button(`Hide ${count(over.length, "closed request")}`, clear, "plain")),
    );
  }

  /** Call after each draw. A card that has just appeared or moved takes no click for a moment. */
  holdMoved(root) {
    const [before, drawn] = [this.#drawn, new Map()];
    let moved = false;
    for (const card of root.querySelectorAll(".wait")) {
      const { top, left } = card.querySelector(".actions").getBoundingClientRect();
      const place = `${Math.round(left + scrollX)} ${Math.round(top + scrollY)}`;
      const old = before?.get(card.key);
      const holds = before !== null && old?.place !== place;
      drawn.set(card.key, { place, heldUntil: holds ? performance.now() + REACTION_MS : old?.heldUntil });
      moved ||= holds;
    }
    this.#drawn = drawn;
    if (!moved) return;
    queueMicrotask(this.#redraw);
    setTimeout(this.#redraw, REACTION_MS + 10);
  }
}

async function inBatches(items, load) {
  for (let first = 0; first < items.length; first += LOADS_AT_ONCE) {
    await Promise.all(items.slice(first, first + LOADS_AT_ONCE).map(load));
  }
}
