// The frame of the page, and the choice of the view inside it.

import { get } from "./api.js";
import { showBatches } from "./batch/list.js";
import { showBatch } from "./batch/page.js";
import { draw, h } from "./dom.js";
import { showGoal } from "./goal/page.js";
import { forgetKey, keyChanges, storedKey } from "./auth.js";
import { ignoreStrayClicks } from "./clicks.js";
import { askForName, personName } from "./person.js";
import { announceChange, poll } from "./refresh.js";
import { button, faultBanner } from "./components.js";
import { batchAddress, goalsAddress, here, WAITING_ADDRESS } from "./routes.js";
import { showGoals } from "./views/goals.js";
import { openSubmitForm } from "./views/submit.js";
import { showWaiting } from "./views/waiting.js";
import { sum } from "./format.js";

const COUNTED_GOALS = 50;
const bar = h("header.bar");
const banner = h(".stalled");
const server = { info: null, undecided: "" };
let view = null;

function drawBar() {
  const link = (href, path, ...label) =>
    h("a", { href, "aria-current": here().path === path && "page" }, label);
  draw(
    bar,
    h("a.brand", { href: goalsAddress(), title: server.info && `goalq ${server.info.version}` }, "goalq"),
    h(
      "nav",
      link(goalsAddress(), "", "Goals"),
      link(batchAddress(), "batches", "Batches"),
      link(WAITING_ADDRESS, "waiting", "Waiting ", server.undecided && h("span.tally", server.undecided)),
    ),
    h(
      "span.tenant",
      button(personName() ?? "Your name", () => askForName().then(drawBar), "plain line"),
      storedKey() && server.info && [server.info.tenant, button("Sign out", forgetKey, "plain")],
    ),
    button("New goal", () => openSubmitForm(), "primary"),
  );
}

async function countWaits() {
  server.info ??= await get("v1/info");
  const page = await get(`v1/goals?status=attention&limit=${COUNTED_GOALS}`);
  const undecided = sum(page.goals, (goal) => goal.waiting.length);
  server.undecided = undecided ? `${undecided}${page.next ? "+" : ""}` : "";
}

function route() {
  const { path, query } = here();
  drawBar();
  // Choosing a step changes the address, but the goal's view goes on.
  const identity = path === "goal" ? `goal ${query.id}` : location.hash;
  if (view?.identity === identity) return view.redraw?.();
  view?.life.abort();
  const [main, life] = [h("main"), new AbortController()];
  document.querySelector("main").replaceWith(main);
  scrollTo(0, 0);
  view = { identity, life, redraw: viewAt(path, query)(main, query, life.signal, server) };
}

function viewAt(path, { id }) {
  if (path === "goal" && id) return showGoal;
  if (path === "batches") return id ? showBatch : showBatches;
  return path === "waiting" ? showWaiting : showGoals;
}

/** Nothing that one tenant saw may stay on the page of another. */
function startOver() {
  Object.assign(server, { info: null, undecided: "" });
  if (view) view.identity = null;
  route();
  announceChange();
}

/** The bar asks often, so it notices a stall in a view that seldom does. */
function showServer(_, fault) {
  drawBar();
  draw(banner, faultBanner(fault, true));
}

document.body.append(bar, h("main"), banner);
ignoreStrayClicks();
keyChanges.addEventListener("change", startOver);
addEventListener("hashchange", route);
route();
poll(countWaits, showServer, () => 3000, new AbortController().signal);
