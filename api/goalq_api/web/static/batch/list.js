// The list of batches.

import { get } from "../api.js";
import { can } from "../auth.js";
import { badge, button, faultBanner } from "../components.js";
import { draw, h } from "../dom.js";
import { brief, cost, moment, tokens } from "../format.js";
import { poll } from "../refresh.js";
import { batchAddress } from "../routes.js";
import { progressBar, progressText } from "./progress.js";
import { openBatchForm } from "./submit.js";

export function showBatches(main, { after }, signal) {
  document.title = "Batches · goalq";
  const link = (label, from) => h("a", { href: batchAddress(null, { after: from }) }, label);
  const show = (page, fault) =>
    draw(
      main,
      h("h1.unseen", "Batches"),
      faultBanner(fault, page),
      can("submit") && h("p", button("New batch", openBatchForm)),
      page && listing(page.batches),
      page && h("nav.pages", after && link("← Newest", null), page.next && link("Older →", page.next)),
    );
  poll(
    () => get(`v1/batches?${new URLSearchParams({ limit: 50, ...(after && { after }) })}`, signal),
    show,
    () => 2000,
    signal,
  );
}

function listing(batches) {
  if (!batches.length) return h("p.empty", "No batches yet.");
  const numbers = ["Submitted", "Tokens", "Cost"].map((name) => h("th.number", name));
  const head = h("tr", h("th", "Status"), h("th", "Batch"), numbers);
  return h("table.goals.card", h("thead", head), h("tbody", batches.map(row)));
}

function row(batch) {
  return h(
    "tr",
    { key: batch.id },
    h("td", badge(batch.status)),
    h(
      "td.about",
      h("a.line", { href: batchAddress(batch.id) }, brief(batch.name ?? batch.id)),
      progressBar(batch),
      h(".notes", progressText(batch)),
    ),
    h("td.number.quiet", { title: batch.created_at }, moment(batch.created_at)),
    h("td.number.tokens", tokens(batch.usage)),
    h("td.number", cost(batch.usage)),
  );
}
