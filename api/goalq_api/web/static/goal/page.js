// One goal, live. Events say when to look again and what happened before; the report says what is so now.

import { get, goalPath, now } from "../api.js";
import { draw, h } from "../dom.js";
import { follow, poll, repeat } from "../live.js";
import { faultBanner } from "../pieces.js";
import { here } from "../places.js";
import { inArrivalOrder, waitCard } from "../views/decisions.js";
import { brief, hasEnded, statusName } from "../words.js";
import { changesPanel } from "./changes.js";
import { criticalPath } from "./critical.js";
import { glance } from "./glance.js";
import { graph } from "./graph.js";
import { heading, outcome } from "./heading.js";
import { History } from "./history.js";
import { stepSpans } from "./spans.js";
import { stepPanel } from "./step.js";
import { timeline } from "./timeline.js";

// A model's reply changes the tokens spent, and has no event.
const LOOK_MS = 2000;
const ENDED_LOOK_MS = 30_000;

export function showGoal(main, { id }, signal, server) {
  const page = {
    server,
    history: new History(),
    goal: null,
    fault: null,
    detail: null,
    chosen: {},
    width: 0,
  };
  const ordered = inArrivalOrder();
  const rest = (ms) => () => (page.goal && hasEnded(page.goal) ? ENDED_LOOK_MS : ms);

  function redraw() {
    page.query = here().query;
    draw(main, faultBanner(page.fault, page.goal), page.goal && body(withTimes(page), ordered));
    if (page.goal) document.title = `${statusName(page.goal.status)}: ${brief(page.goal.goal, 60)} · goalq`;
    const width = main.querySelector(".canvas")?.clientWidth;
    if (width && width !== page.width) ((page.width = width), redraw());
  }
  page.choose = (choice) => (Object.assign(page.chosen, choice), redraw());

  const tick = repeat(redraw, rest(500), signal);
  const look = poll(
    () => get(goalPath(id), signal),
    (goal, fault) => {
      Object.assign(page, { goal, fault });
      redraw();
      lookAtStep();
    },
    rest(LOOK_MS),
    signal,
  );
  const lookAtStep = poll(
    () => loadStep(id, signal),
    (detail, fault) => {
      page.detail = { ...detail, fault };
      if (page.query?.step) redraw();
    },
    () => ENDED_LOOK_MS,
    signal,
  );
  follow(
    goalPath(id, "events"),
    (events) => {
      events.forEach((event) => page.history.add(event));
      look();
    },
    signal,
  );
  addEventListener("resize", tick, { signal });
  return () => (redraw(), lookAtStep());
}

async function loadStep(goalId, signal) {
  const { step } = here().query;
  return step ? get(goalPath(goalId, "steps", step), signal) : null;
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
