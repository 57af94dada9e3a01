// Which steps a graph joins, and the lines that join them.

import { svg } from "../dom.js";
import { middle } from "./layout.js";
import { needs } from "./spans.js";

/** For each step, the shown steps that it is drawn after. Parts stand between their whole and its inputs. */
export function drawnNeeds(steps) {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const wholes = new Set(steps.map((step) => step.parent));
  const own = (step) => [...new Set(needs(step))].filter((id) => byId.has(id));
  const inputs = new Map();
  const inputsOf = (whole) => {
    if (!inputs.has(whole))
      inputs.set(
        whole,
        after(
          whole,
          own(whole).filter((id) => !isWithin(id, whole, byId)),
        ),
      );
    return inputs.get(whole);
  };
  const after = (step, ids) => (ids.length || !byId.has(step.parent) ? ids : inputsOf(byId.get(step.parent)));
  const drawn = (step) => {
    const parts = wholes.has(step.id) ? own(step).filter((id) => isWithin(id, step, byId)) : [];
    return parts.length ? lastOf(parts, byId) : after(step, own(step));
  };
  return new Map(steps.map((step) => [step.id, drawn(step)]));
}

function isWithin(id, whole, byId) {
  let step = byId.get(id);
  while (step && step.parent !== whole.id) step = byId.get(step.parent);
  return Boolean(step);
}

/** A whole waits for every part, but an edge from one that leads to another part would add nothing. */
function lastOf(parts, byId) {
  const needed = new Set(parts.flatMap((id) => needs(byId.get(id))));
  return parts.filter((id) => !needed.has(id));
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
