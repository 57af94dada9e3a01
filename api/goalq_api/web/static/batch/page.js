// One batch: its progress, its usage beside its caps, and its rows.

import { get, now } from "../api.js";
import { badge, choices, faultBanner } from "../components.js";
import { draw, h } from "../dom.js";
import { asText, brief, cost, dotted, duration, figure, moment, tokens } from "../format.js";
import { poll } from "../refresh.js";
import { batchAddress, goalAddress } from "../routes.js";
import { batchControls, batchPath } from "./controls.js";
import { progressBar, progressText, ROW_STATUSES } from "./progress.js";

export const ROWS_ON_A_PAGE = 50;
const INTERRUPTED = "Its submission was interrupted. Submit the same rows again; none is doubled.";

export function showBatch(main, query, signal) {
  document.title = "Batch · goalq";
  const { id, status, after } = query;
  const filter = new URLSearchParams({ limit: ROWS_ON_A_PAGE, ...(status && { status }), ...(after && { after }) });
  const load = () => Promise.all([get(batchPath(id), signal), get(`${batchPath(id, "rows")}?${filter}`, signal)]);
  const show = (found, fault) =>
    draw(main, faultBanner(fault, found), found && [heading(found[0]), rows(...found, query)]);
  poll(load, show, () => 1500, signal);
}

function heading(batch) {
  const end = batch.finished_at ? Date.parse(batch.finished_at) : now();
  const cap = (limit) => (limit === null ? "" : ` of ${limit.toLocaleString("en", { maximumFractionDigits: 8 })}`);
  const spent = cost(batch.usage);
  const facts = dotted(
    progressText(batch),
    duration(end - Date.parse(batch.created_at)),
    `${tokens(batch.usage) || 0}${cap(batch.max_tokens)} tokens`,
    (spent || batch.max_cost !== null) && `cost ${spent || 0}${cap(batch.max_cost)}`,
  );
  const cancelled = batch.cancelled_at && `Cancelled by ${batch.cancelled_by} at ${moment(batch.cancelled_at)}.`;
  const problem = cancelled || batch.error || (batch.status === "interrupted" && INTERRUPTED);
  return h(
    "section.card.batch",
    h("header", badge(batch.status), h("h1.line", brief(batch.name ?? "Batch")), batchControls(batch)),
    progressBar(batch),
    h(".notes", h("span", facts), h("span.id", batch.id)),
    problem && h("p.error", problem),
  );
}

function rows(batch, page, { status = "", after }) {
  const present = ROW_STATUSES.filter((name) => batch.counts[name] || name === status);
  const options = [["", "all"], ...present.map((name) => [name, `${name} ${figure(batch.counts[name])}`])];
  const choose = (chosen) => (location.hash = batchAddress(batch.id, { status: chosen }));
  const link = (label, from) => h("a", { href: batchAddress(batch.id, { status, after: from }) }, label);
  const columns = [...new Set(page.rows.flatMap((result) => Object.keys(result.columns)))];
  const names = [h("th.number", "Row"), ["Status", ...columns, "Outcome"].map((name) => h("th", brief(name, 60)))];
  const head = h("tr", names, h("th.number", "Tokens"), h("th.number", "Cost"));
  return [
    h(".filters", choices("Status", options, status, choose)),
    page.rows.length
      ? h(".rows.card", { tabindex: 0 }, h("table", h("thead", head), h("tbody", page.rows.map((result) => row(result, columns)))))
      : h("p.empty", "No row matches."),
    h("nav.pages", after && link("← First rows", null), page.next && link("Later rows →", page.next)),
  ];
}

function row(result, columns) {
  const value = (name) => (Object.hasOwn(result.columns, name) ? result.columns[name] : null) ?? "";
  const cell = (name) => h("td.cell", h("", brief(asText(value(name)), 200)));
  const number = figure(result.row);
  return h(
    "tr",
    { key: result.row },
    h("td.number", result.goal_id ? h("a", { href: goalAddress(result.goal_id) }, `Row ${number}`) : number),
    h("td", badge(result.status.replace("_", " "))),
    columns.map(cell),
    h(
      "td.cell.result",
      result.partial && h("p.attention", brief(["partial", ...result.missing.slice(0, 1)].join(": "), 200)),
      result.error && h("p.error", brief(result.error, 200)),
      result.answer !== null && brief(asText(result.answer), 200),
    ),
    h("td.number", tokens(result.usage)),
    h("td.number", cost(result.usage)),
  );
}
