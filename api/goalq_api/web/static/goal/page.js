// One goal, live.

import { now } from "../api.js";
import { draw, h } from "../dom.js";
import { repeat } from "../refresh.js";
import { faultBanner } from "../components.js";
import { here } from "../routes.js";
import { RequestList } from "../decisions/list.js";
import { brief, statusName } from "../format.js";
import { stepAccounts } from "./accounts.js";
import { changesPanel } from "./plan_versions.js";
import { criticalPath } from "./critical_path.js";
import { effectsCard } from "./effects.js";
import { glance } from "./summary.js";
import { graph } from "./graph.js";
import { heading, outcome } from "./heading.js";
import { stepSpans } from "./spans.js";
import { stepPanel } from "./step.js";
import { thread } from "./thread.js";
import { timeline } from "./timeline.js";
import { Watch } from "./watch.js";

// Between events only the clocks move, and the more steps there are to draw, the less often.
const TICK_MS = 500;
const NARROWEST = 240;
const LEAST_SEEN = 160;

/** Returns what to do when another step is chosen. */
export function showGoal(main, { id }, signal, server) {
  const requests = new RequestList(redraw);
  const watch = new Watch(id, redraw, (goal) => requests.takeReport(goal), signal);
  const chosen = {};
  let width = 0;

  function choose(choice) {
    Object.assign(chosen, choice);
    redraw();
  }

  function redraw() {
    const { goal, fault } = watch;
    const page = goal && withTimes({ ...watch, server, chosen, choose, width, query: here().query });
    draw(main, faultBanner(fault, goal), page && body(page, requests));
    if (signal.aborted) return;
    if (!goal) return void (document.title = "goalq");
    requests.holdMoved(main);
    document.title = `${statusName(goal.status)}: ${brief(goal.goal, 60)} · goalq`;
    const drawnFor = width;
    width = Math.max(main.querySelector(".canvas").clientWidth, NARROWEST);
    if (width !== drawnFor) redraw();
    if (!drawnFor) reveal(main);
  }

  const tick = repeat(redraw, () => watch.pace(TICK_MS + 2 * (watch.goal?.steps.length ?? 0)), signal);
  addEventListener("resize", tick, { signal });
  return () => {
    watch.lookAtStep();
    redraw();
    reveal(main);
  };
}

/** Scroll the graph and the timeline to the chosen step, and the window only if its panel is out of view. */
function reveal(main) {
  const panel = main.querySelector("aside.step");
  const { top } = panel?.getBoundingClientRect() ?? {};
  if (top > innerHeight - LEAST_SEEN) scrollBy(0, top - 12);
  for (const chosen of main.querySelectorAll(".charts [aria-current]")) {
    const frame = chosen.closest(".canvas, .timeline");
    const offset = chosen.getBoundingClientRect().top - frame.getBoundingClientRect().top;
    if (offset < 0 || offset > frame.clientHeight - chosen.offsetHeight) {
      frame.scrollTop += offset - frame.clientHeight / 2;
    }
  }
}

function withTimes(page) {
  const { goal, history } = page;
  const start = Date.parse(goal.created_at);
  const end = Math.max(goal.finished_at ? Date.parse(goal.finished_at) : now(), history.latest, start);
  // A call that was under way goes on after its goal has ended.
  const lateStops = goal.steps.flatMap((step) => step.late_stops).map(Date.parse);
  const horizon = Math.max(end, goal.stopping ? now() : 0, ...lateStops);
  const spans = stepSpans(goal, history, horizon);
  const path = history.goal.length ? criticalPath(goal, history, spans, end) : [];
  const critical = new Set(path.map((span) => span.step));
  return { ...page, start, end, horizon, spans, path, critical, accounts: stepAccounts(goal, spans) };
}

function body(page, requests) {
  const { goal, query } = page;
  const step = goal.steps.find(({ id }) => id === query.step);
  return [
    heading(page),
    // Above all that changes with the clock, which would move the cards.
    requests.cards(),
    glance(page),
    thread(page),
    outcome(page),
    effectsCard(page),
    h(
      ".columns",
      h(".charts", graph(page), timeline(page)),
      step ? stepPanel(page, step) : changesPanel(page),
    ),
  ];
}
