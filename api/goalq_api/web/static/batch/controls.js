// Retrying, cancelling and downloading a batch.

import { get, post, request } from "../api.js";
import { can } from "../auth.js";
import { button } from "../components.js";
import { attempt, field, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { count, hasEnded } from "../format.js";
import { mayRepeat } from "../goal/controls.js";
import { personName } from "../person.js";
import { announceChange } from "../refresh.js";
import { budgetsIn } from "../views/budgets.js";
import { secretFields } from "../views/secrets.js";

const UNREAD = "What would run again could not be read";

export const batchPath = (id, ...rest) => ["v1/batches", encodeURIComponent(id), ...rest].join("/");

export function batchControls(batch) {
  const stopped = batch.counts.failed > 0 || batch.cancelled_at;
  return h(
    ".actions",
    stopped && can("decide") && button("Retry rows", () => attempt(UNREAD, () => retry(batch)), "primary"),
    button("Download CSV", () => attempt("The file was not saved", () => download(batch, "csv"))),
    button("Download xlsx", () => attempt("The file was not saved", () => download(batch, "xlsx"))),
    !hasEnded(batch) && can("submit", "decide") && button("Cancel batch", () => cancel(batch)),
  );
}

async function send(batch, action, body = {}) {
  await post(batchPath(batch.id, action), { ...body, by: personName() });
  announceChange();
}

async function retry(batch) {
  const preview = await get(batchPath(batch.id, "retry"));
  // A second click may have opened the dialog while the preview was loading.
  if (document.querySelector("dialog[open]")) return;
  const effects = preview.repeats.flatMap(({ row, effects }) => effects.map((effect) => ({ row, ...effect })));
  const seen = Object.fromEntries(preview.repeats.map((repeat) => [repeat.row, repeat.plan_version]));
  const [fields, secrets] = secretFields(preview.secrets);
  const cap = (name, label, step) =>
    field(label, h("input", { name, type: "number", min: 0, step, value: batch[name], placeholder: "none" }));
  // A cap that was not changed is left out, so that the server can say that it is used up.
  const changed = (form) => Object.entries(budgetsIn(form)).filter(([name, value]) => value !== batch[name]);
  openDialog({
    title: "Retry this batch's rows?",
    action: "Retry",
    danger: effects.length > 0,
    content: [
      h("p", `Rows that failed, or were cancelled with the batch, go on: ${count(preview.rows, "row")}.`),
      mayRepeat(effects),
      fields,
      h(".fields", cap("max_cost", "Max cost, all rows", "any"), cap("max_tokens", "Max tokens, all rows", 1)),
    ],
    submit: (form) => send(batch, "retry", { seen, secrets: secrets(), ...Object.fromEntries(changed(form)) }),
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
