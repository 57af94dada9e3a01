// How far a batch has come.

import { h } from "../dom.js";
import { count, dotted, figure } from "../format.js";

export const ROW_STATUSES = ["completed", "failed", "cancelled", "waiting", "running", "queued"];

const ended = ({ counts }) => counts.completed + counts.failed + counts.cancelled + counts.deleted;

export function progressBar(batch) {
  const part = (status) =>
    h("span", { "data-status": status, style: { width: `${(100 * batch.counts[status]) / batch.rows}%` } });
  const range = { "aria-label": "Rows ended", "aria-valuenow": ended(batch), "aria-valuemax": batch.rows };
  return h(".progress", { role: "progressbar", ...range }, ROW_STATUSES.slice(0, -1).map(part));
}

export function progressText(batch) {
  const { counts, partial, rows, submitted } = batch;
  return dotted(
    `${figure(ended(batch))} of ${count(rows, "row")} ended`,
    counts.failed && `${figure(counts.failed)} failed`,
    counts.deleted && `${figure(counts.deleted)} failed and erased`,
    partial && `${figure(partial)} partial`,
    counts.waiting && `${figure(counts.waiting)} waiting`,
    submitted < rows && `${figure(rows - submitted)} not submitted`,
  );
}
