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
import { secretFields } from "../views/secrets.js";

const UNREAD = "What would run again could not be read";
const CAPS = { max_cost: "Max cost, all rows", max_tokens: "Max tokens, all rows" };
const ROW_CAPS = { row_max_cost: "Max cost, each row", row_max_tokens: "Max tokens, each row" };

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
  const cap = ([name, label], placeholder) => {
    const step = name.endsWith("cost") ? "any" : 1;
    return field(label, h("input", { name, type: "number", min: 0, step, value: batch[name], placeholder }));
  };
  openDialog({
    title: "Retry this batch's rows?",
    action: "Retry",
    danger: effects.length > 0,
    content: [
      h("p", `Rows that failed, or were cancelled with the batch, go on: ${count(preview.rows, "row")}.`),
      mayRepeat(effects),
      fields,
      h(
        ".fields",
        Object.entries(CAPS).map((each) => cap(each, "none")),
        Object.entries(ROW_CAPS).map((each) => cap(each, "unchanged")),
      ),
    ],
    submit: (form) => send(batch, "retry", { seen, secrets: secrets(), ...changedCaps(batch, form) }),
  });
}

/** A cap that was not changed is left out, so that the server can say that it is used up. */
function changedCaps(batch, form) {
  const isNew = (name) => form[name] && Number(form[name]) !== batch[name];
  const given = Object.keys({ ...CAPS, ...ROW_CAPS }).filter(isNew);
  return {
    ...Object.fromEntries(given.map((name) => [name, Number(form[name])])),
    remove_caps: Object.keys(CAPS).filter((name) => !form[name] && batch[name] !== null),
  };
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
