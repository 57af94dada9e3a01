// Retrying, cancelling and downloading a batch.

import { post, request } from "../api.js";
import { button } from "../components.js";
import { attempt, field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { hasEnded } from "../format.js";
import { personName } from "../person.js";
import { announceChange } from "../refresh.js";
import { budgetsIn } from "../views/budgets.js";

export const batchPath = (id, ...rest) => ["v1/batches", encodeURIComponent(id), ...rest].join("/");

export function batchControls(batch) {
  const stopped = batch.counts.failed > 0 || batch.cancelled_at;
  return h(
    ".actions",
    stopped && button("Retry rows", () => retry(batch), "primary"),
    button("Download CSV", () => attempt("The file was not saved", () => download(batch, "csv"))),
    button("Download xlsx", () => attempt("The file was not saved", () => download(batch, "xlsx"))),
    !hasEnded(batch) && button("Cancel batch", () => cancel(batch)),
  );
}

async function send(batch, action, body = {}) {
  await post(batchPath(batch.id, action), { ...body, by: personName() });
  announceChange();
}

function retry(batch) {
  const cap = (name, label, step) =>
    field(label, h("input", { name, type: "number", min: 0, step, value: batch[name], placeholder: "none" }));
  // A cap that was not changed is left out, so that the server can say that it is used up.
  const changed = (form) => Object.entries(budgetsIn(form)).filter(([name, value]) => value !== batch[name]);
  openDialog({
    title: "Retry this batch's rows?",
    action: "Retry",
    content: [
      h("p", "Rows that failed, or were cancelled with the batch, go on from where they stopped."),
      h(".fields", cap("max_cost", "Max cost, all rows", "any"), cap("max_tokens", "Max tokens, all rows", 1)),
    ],
    submit: (form) => send(batch, "retry", Object.fromEntries(changed(form))),
  });
}

function cancel(batch) {
  openDialog({
    title: "Cancel this batch?",
    action: "Cancel batch",
    danger: true,
    content: h("p", "No more rows start, and running ones stop at their next call. Retry can resume them."),
    submit: () => send(batch, "cancel"),
  });
}

async function download(batch, format) {
  const href = URL.createObjectURL(await (await request(batchPath(batch.id, `results?format=${format}`))).blob());
  h("a", { href, download: `results.${format}` }).click();
  URL.revokeObjectURL(href);
}
