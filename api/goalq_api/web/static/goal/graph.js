// The goal's graph, coloured by status.

import { h, svg } from "../dom.js";
import { choices } from "../components.js";
import { goalAddress } from "../routes.js";
import { brief, count, dotted, duration, statusName, work } from "../format.js";
import { isRevision } from "./plan_versions.js";
import { drawnNeeds, lines } from "./edges.js";
import { edits } from "./history.js";
import { layOut } from "./layout.js";

const ROOMY = { narrowest: 132, widest: 230, height: 52, rise: 30 };
const WAITS = { sleep: "sleeping", signal: "awaits signal" };
const ROOMY_UP_TO = 30;
const CHILDREN_SHOWN_UP_TO = 300;

export function graph(page) {
  const { steps } = page.goal;
  const withChildren = page.chosen.children ?? steps.length <= CHILDREN_SHOWN_UP_TO;
  const shown = withChildren ? steps : steps.filter((step) => step.parent === null);
  const switcher = choices(
    "Child steps",
    [
      [true, "with child steps"],
      [false, "without"],
    ],
    withChildren,
    (children) => page.choose({ children }),
  );
  return h(
    "section.card",
    { "aria-label": "Graph" },
    h(
      "header",
      h("h2", "Graph"),
      h(".legend", h("span.critical", "critical path")),
      steps.some((step) => step.parent) && switcher,
    ),
    h(".canvas", steps.length ? page.width > 0 && drawing(page, shown) : h("p.empty", "There is no plan.")),
  );
}

function drawing(page, steps) {
  const compact = steps.length > ROOMY_UP_TO;
  const { boxes, edges, blocks, height } = layOut(
    drawnNeeds(steps),
    page.width,
    compact ? compactSize(steps) : ROOMY,
  );
  const focus = page.history.changes.find(({ version }) => version === page.chosen.version);
  const edited = edits(focus ? [focus] : page.history.changes.filter(isRevision));
  const children = new Map();
  for (const { parent } of page.goal.steps) children.set(parent, (children.get(parent) ?? 0) + 1);
  const place = (step) => node(page, step, boxes.get(step.id), edited.get(step.id), children.get(step.id));
  return h(
    ".drawing",
    { class: [compact && "compact", focus && "focused"], style: { height: `${height}px` } },
    svg(
      "svg",
      { width: page.width, height, "aria-hidden": "true" },
      blocks.map((block) => svg("rect", { ...block, rx: 8 })),
      lines(edges, edgeKinds(page)),
    ),
    steps.map(place),
  );
}

/** Just wide enough for most of the ids. A Chinese character is about as wide as two letters. */
function compactSize(steps) {
  const letters = steps.map((step) => shortId(step).replace(/[\u2e80-\uffff]/g, "xx").length);
  const usual = letters.sort((a, b) => a - b)[Math.floor(0.9 * letters.length)];
  const narrowest = Math.min(30 + 6.8 * usual, 170);
  return { narrowest, widest: narrowest + 40, height: 24, rise: 22 };
}

function edgeKinds({ goal, query, path }) {
  const skipped = new Set(goal.steps.filter((step) => step.status === "skipped").map((step) => step.id));
  // A parent runs for a moment before its children do, but is drawn after them: only its last turn counts.
  const order = [...new Set(path.map((span) => span.step).reverse())].filter(Boolean);
  const heldBy = new Map(order.map((id, index) => [id, order[index + 1]]));
  return ({ from, to }) => {
    if (query.step === from.id || query.step === to.id) return "chosen";
    if (heldBy.get(to.id) === from.id) return "critical";
    return skipped.has(from.id) || skipped.has(to.id) ? "faint" : "plain";
  };
}

function node(page, step, box, edit, children) {
  const ran = page.accounts.get(step.id).times.get("running") ?? 0;
  const mark = edit && `${edit.verb} v${edit.change.version}`;
  const condition = step.when && `if ${brief(step.when)}`;
  const what = dotted(children && count(children, "child step"), condition, work(step));
  const pixels = (number) => `${Math.round(number)}px`;
  return h(
    "a.node",
    {
      key: step.id,
      href: goalAddress(page.goal.id, { step: step.id }),
      class: [
        page.critical.has(step.id) && "critical",
        edit && "edited",
        step.parent && "child",
        step.when && "conditional",
      ],
      title: `${dotted(step.id, statusName(step.status), mark)}\n${what}`,
      "data-status": step.status,
      "aria-current": page.query.step === step.id && "true",
      style: {
        left: pixels(box.x),
        top: pixels(box.y),
        width: pixels(box.width),
        height: pixels(box.height),
      },
    },
    h(
      "span.name",
      h("b.line", shortId(step)),
      h(
        "small",
        step.status === "completed" ? duration(ran) : (WAITS[step.wait_type] ?? statusName(step.status)),
      ),
    ),
    h("span.line.what", what),
    edit && h("span.mark", mark),
  );
}

/** A child's id starts with its parent's, which would crowd out what tells it from the others. */
function shortId({ id, parent }) {
  return parent && id.startsWith(parent) && id.length > 14 ? `…${id.slice(parent.length)}` : id;
}
