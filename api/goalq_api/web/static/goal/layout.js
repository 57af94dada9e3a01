// Places a graph in rows, from top to bottom, within a width. A row too wide for it wraps into a block.

import { sum } from "../format.js";

const MARGIN = 14;
const GAP = 12;
const LANE = 4;
// Beyond this many, edges that skip rows get no lanes of their own, and pass behind the steps.
const MOST_LANES = 300;

/**
 * `needs` maps each id to the ids that it waits for. `size` has the `narrowest` and `widest` that a box may
 * be, its `height`, and the `rise` between rows. Returns the `boxes` by id, the `blocks`, the `height`, and
 * `edges` as {from, to, via}, where `via` are the lanes that an edge takes through the rows between.
 */
export function layOut(needs, width, size) {
  const boxes = new Map([...depths(needs)].map(([id, depth]) => [id, { id, depth, above: [] }]));
  const rows = [];
  for (const id of needs.keys()) (rows[boxes.get(id).depth] ??= []).push(boxes.get(id));
  const edges = connect(needs, boxes, rows);
  const blocks = [];
  let y = MARGIN;
  for (const row of rows) {
    for (const box of row) box.wish = box.above.length ? sum(box.above, middle) / box.above.length : null;
    const block = placeInLine(row, y, width, size) ? null : placeInBlock(row, y, width, size);
    if (block) blocks.push(block);
    y += (block?.height ?? size.height) + size.rise;
  }
  return { boxes, edges, blocks, height: y - size.rise + MARGIN };
}

export const middle = (box) => box.x + box.width / 2;

/** The length of the longest chain before each step. It does not recurse: a chain can have 5,000 steps. */
function depths(needs) {
  const unmet = new Map([...needs].map(([id, ids]) => [id, ids.length]));
  const dependants = new Map([...needs.keys()].map((id) => [id, []]));
  for (const [id, ids] of needs) for (const need of ids) dependants.get(need).push(id);
  const found = new Map([...needs.keys()].map((id) => [id, 0]));
  const ready = [...needs.keys()].filter((id) => !unmet.get(id));
  for (const id of ready) {
    for (const next of dependants.get(id)) {
      found.set(next, Math.max(found.get(next), found.get(id) + 1));
      if (unmet.set(next, unmet.get(next) - 1).get(next) === 0) ready.push(next);
    }
  }
  return found;
}

/** The edges from one step share a lane in each row that they skip. */
function connect(needs, boxes, rows) {
  const edges = [...needs].flatMap(([id, ids]) =>
    ids.map((need) => ({ from: boxes.get(need), to: boxes.get(id) })),
  );
  const routed = sum(edges, ({ from, to }) => Math.max(to.depth - from.depth - 1, 0)) <= MOST_LANES;
  for (const edge of edges) {
    edge.via = [];
    let last = edge.from;
    while (routed && last.depth + 1 < edge.to.depth) {
      if (!last.lane) rows[last.depth + 1].push((last.lane = { depth: last.depth + 1, above: [last] }));
      edge.via.push((last = last.lane));
    }
    edge.to.above.push(last);
  }
  return edges;
}

const isStep = (box) => box.id !== undefined;

function placeInLine(row, y, width, size) {
  const steps = row.filter(isStep).length;
  const room = width - 2 * MARGIN - GAP * (row.length - 1) - LANE * (row.length - steps);
  if (room / steps < size.narrowest) return false;
  for (const box of row) {
    Object.assign(box, {
      y,
      height: size.height,
      width: isStep(box) ? Math.min(room / steps, size.widest) : LANE,
    });
    box.wish ??= width / 2;
  }
  spread(
    row.sort((a, b) => a.wish - b.wish),
    width,
  );
  return true;
}

/** Put each box as near its wish as its neighbours allow: those that would overlap move as one group. */
function spread(row, width) {
  const groups = [];
  for (const box of row) {
    let group = gathered([box], width);
    while (groups.length && groups.at(-1).end + GAP > group.start) {
      group = gathered([...groups.pop().boxes, ...group.boxes], width);
    }
    groups.push(group);
  }
}

function gathered(boxes, width) {
  let span = -GAP;
  for (const box of boxes) [box.x, span] = [span + GAP, span + GAP + box.width];
  const wished = sum(boxes, (box) => box.wish - middle(box)) / boxes.length;
  const start = Math.max(Math.min(wished, width - MARGIN - span), MARGIN);
  for (const box of boxes) box.x += start;
  return { boxes, start, end: start + span };
}

function placeInBlock(row, y, width, size) {
  const gap = GAP / 2;
  const steps = row.filter(isStep);
  const block = { x: MARGIN, y, width: width - 2 * MARGIN };
  const columns = Math.min(
    Math.max(Math.floor((block.width - gap) / (size.narrowest + gap)), 1),
    steps.length,
  );
  const pitch = (block.width - gap) / columns;
  block.height = Math.ceil(steps.length / columns) * (size.height + gap) + gap;
  steps.forEach((box, index) => {
    const [across, down] = [(index % columns) * pitch, Math.floor(index / columns) * (size.height + gap)];
    Object.assign(box, {
      x: MARGIN + gap + across,
      y: y + gap + down,
      width: pitch - gap,
      height: size.height,
      block,
    });
  });
  // Edges that skip the block go round it.
  for (const lane of row.filter((box) => !isStep(box))) {
    const x = lane.wish < width / 2 ? MARGIN / 2 : width - MARGIN / 2;
    Object.assign(lane, { x, y, width: 0, height: block.height });
  }
  return block;
}
