// One goal, live.

import { now } from "../api.js";
import { draw, h } from "../dom.js";
import { repeat } from "../refresh.js";
import { faultBanner } from "../components.js";
import { here } from "../routes.js";
import { inArrivalOrder, waitCard } from "../views/decisions.js";
import { brief, statusName } from "../format.js";
import { changesPanel } from "./plan_versions.js";
import { criticalPath } from "./critical_path.js";
import { glance } from "./summary.js";
import { graph } from "./graph.js";
import { heading, outcome } from "./heading.js";
import { stepSpans } from "./spans.js";
import { stepPanel } from "./step.js";
import { timeline } from "./timeline.js";
import { Watch } from "./watch.js";

// Between events only the clocks move, and the more steps there are to draw, the less often.
const TICK_MS = 500;
const NARROWEST = 240;

/** Returns what to do when another step is chosen. */
export function showGoal(main, { id }, signal, server) {
  const ordered = inArrivalOrder();
  const watch = new Watch(id, redraw, signal);
  const chosen = {};
  let width = 0;

  function choose(choice) {
    Object.assign(chosen, choice);
    redraw();
  }

  function redraw() {
    const { goal, history, detail, fault } = watch;
    const page =
      goal && withTimes({ goal, history, detail, server, chosen, choose, width, query: here().query });
    draw(main, faultBanner(fault, goal), page && body(page, ordered));
    if (!goal) return;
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

/** Scroll the graph and the timeline to the chosen step, and leave the window where it is. */
function reveal(main) {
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
  const spans = stepSpans(goal, history, end);
  const path = history.goal.length ? criticalPath(goal, history, spans, end) : [];
  return { ...page, start, end, spans, path, critical: new Set(path.map((span) => span.step)) };
}

function body(page, ordered) {
  const { goal, query } = page;
  const step = goal.steps.find(({ id }) => id === query.step);
  return [
    heading(goal),
    glance(page),
    h(
      ".waits",
      ordered([goal]).map(({ wait }) => waitCard(goal, wait)),
    ),
    outcome(goal),
    h(
      ".columns",
      h(".charts", graph(page), timeline(page)),
      step ? stepPanel(page, step) : changesPanel(page),
    ),
  ];
}
