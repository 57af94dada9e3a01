// Which steps a graph joins, and the lines that join them.

import { svg } from "../dom.js";
import { middle } from "./layout.js";
import { needs } from "./spans.js";

/** Map each step to the shown steps that it follows. Children stand between a parent and its inputs. */
export function drawnNeeds(steps) {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const parents = new Set(steps.map((step) => step.parent));
  const own = (step) => [...new Set(needs(step))].filter((id) => byId.has(id));
  const inputs = new Map();
  const inputsOf = (parent) => {
    if (!inputs.has(parent))
      inputs.set(
        parent,
        after(
          parent,
          own(parent).filter((id) => !isWithin(id, parent, byId)),
        ),
      );
    return inputs.get(parent);
  };
  const after = (step, ids) => (ids.length || !byId.has(step.parent) ? ids : inputsOf(byId.get(step.parent)));
  const drawn = (step) => {
    const children = parents.has(step.id) ? own(step).filter((id) => isWithin(id, step, byId)) : [];
    return children.length ? lastOf(children, byId) : after(step, own(step));
  };
  return new Map(steps.map((step) => [step.id, drawn(step)]));
}

function isWithin(id, parent, byId) {
  let step = byId.get(id);
  while (step && step.parent !== parent.id) step = byId.get(step.parent);
  return Boolean(step);
}

/** A parent waits for every child, but an edge from one that leads to another child would add nothing. */
function lastOf(children, byId) {
  const needed = new Set(children.flatMap((id) => needs(byId.get(id))));
  return children.filter((id) => !needed.has(id));
}

/** `kindOf(edge)` names an edge's class. Plain edges into a block become one line. */
export function lines(edges, kindOf) {
  const byKind = new Map(["plain", "faint", "critical", "chosen"].map((kind) => [kind, new Set()]));
  for (const edge of edges) {
    const kind = kindOf(edge);
    const end = (box) => endAt(box, kind);
    byKind.get(kind).add(curve([end(edge.from), ...edge.via, end(edge.to)]));
  }
  return [...byKind].map(([kind, curves]) => svg("path", { class: kind, d: [...curves].join("") }));
}

/** Inside a block, a line would pass behind other steps. Only those of the chosen step do. */
function endAt(box, kind) {
  if (!box.block || kind === "chosen") return box;
  return kind === "critical" ? { ...box, y: box.block.y, height: box.block.height } : box.block;
}

function curve(boxes) {
  const point = (box, y) => `${Math.round(middle(box))} ${Math.round(y)}`;
  const hops = boxes.slice(1).map((box, index) => {
    const last = boxes[index];
    const half = (last.y + last.height + box.y) / 2;
    const through = index < boxes.length - 2 ? `V${Math.round(box.y + box.height)}` : "";
    return `C${point(last, half)} ${point(box, half)} ${point(box, box.y)}${through}`;
  });
  return `M${point(boxes[0], boxes[0].y + boxes[0].height)}${hops.join("")}`;
}
