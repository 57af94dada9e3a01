// The frame of the page, and the choice of the view inside it.

import { get } from "./api.js";
import { showBatches } from "./batch/list.js";
import { showBatch } from "./batch/page.js";
import { draw, h } from "./dom.js";
import { showGoal } from "./goal/page.js";
import { caller, can, keyChanges, signOut, storedKey } from "./auth.js";
import { ignoreStrayClicks } from "./clicks.js";
import { showOverview } from "./overview/page.js";
import { askForName, personName } from "./person.js";
import { announceChange, poll } from "./refresh.js";
import { button, faultBanner } from "./components.js";
import { batchAddress, goalsAddress, here, overviewAddress, TEMPLATES_ADDRESS, WAITING_ADDRESS } from "./routes.js";
import { showGoals } from "./views/goals.js";
import { openSubmitForm } from "./views/submit.js";
import { showTemplates } from "./views/templates.js";
import { showWaiting } from "./views/waiting.js";
import { sum } from "./format.js";

const COUNTED_GOALS = 50;
const bar = h("header.bar");
const banner = h(".stalled");
let undecided = "";
let view = null;

function drawBar() {
  const link = (href, path, ...label) =>
    h("a", { href, "aria-current": here().path === path && "page" }, label);
  draw(
    bar,
    h("a.brand", { href: goalsAddress(), title: caller.info && `goalq ${caller.info.version}` }, "goalq"),
    h(
      "nav",
      link(goalsAddress(), "", "Goals"),
      link(overviewAddress(), "overview", "Overview"),
      link(batchAddress(), "batches", "Batches"),
      link(TEMPLATES_ADDRESS, "templates", "Templates"),
      link(WAITING_ADDRESS, "waiting", "Waiting ", undecided && h("span.tally", undecided)),
    ),
    h(
      "span.tenant",
      button(personName() ?? "Your name", () => askForName().then(drawBar), "plain line"),
      storedKey() && caller.info && [keyName(caller.info), button("Sign out", signOut, "plain")],
    ),
    can("submit") && button("New goal", () => openSubmitForm(), "primary"),
  );
}

const keyName = ({ key, tenant }) => (key === tenant ? key : `${key} (${tenant})`);

async function countWaits() {
  if (!caller.info) {
    caller.info = await get("v1/info");
    route();
  }
  if (!can("read")) return;
  const page = await get(`v1/goals?status=attention&limit=${COUNTED_GOALS}`);
  const total = sum(page.goals, (goal) => goal.waiting.length);
  undecided = total ? `${total}${page.next ? "+" : ""}` : "";
}

function route() {
  const { path, query } = here();
  drawBar();
  // A view offers only what the key can do, so it waits until that is known.
  if (!caller.info) return;
  // Choosing a step changes the address, but the goal's view goes on.
  const identity = path === "goal" ? `goal ${query.id}` : location.hash;
  if (view?.identity === identity) return view.redraw?.();
  view?.life.abort();
  const [main, life] = [h("main"), new AbortController()];
  document.querySelector("main").replaceWith(main);
  scrollTo(0, 0);
  view = { identity, life, redraw: viewAt(path, query)(main, query, life.signal, caller) };
}

function viewAt(path, { id }) {
  if (path === "goal" && id) return showGoal;
  if (path === "batches") return id ? showBatch : showBatches;
  if (path === "overview") return showOverview;
  if (path === "templates") return showTemplates;
  return path === "waiting" ? showWaiting : showGoals;
}

/** Nothing that one tenant saw may stay on the page of another. */
function startOver() {
  view?.life.abort();
  [caller.info, undecided, view] = [null, "", null];
  document.querySelector("main").replaceWith(h("main"));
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
