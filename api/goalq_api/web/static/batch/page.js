// One batch: its progress, its usage beside its caps, and its rows.

import { get, now } from "../api.js";
import { badge, choices, faultBanner } from "../components.js";
import { draw, h } from "../dom.js";
import { asText, brief, cost, dotted, duration, figure, moment, tokens } from "../format.js";
import { poll } from "../refresh.js";
import { batchAddress, goalAddress } from "../routes.js";
import { batchControls, batchPath } from "./controls.js";
import { progressBar, progressText, ROW_STATUSES } from "./progress.js";

const PAGE_SIZE = 50;
const INTERRUPTED = "Its submission was interrupted. Submit the same rows again; none is doubled.";

export function showBatch(main, query, signal) {
  document.title = "Batch · goalq";
  const { id, status, after } = query;
  const filter = new URLSearchParams({ limit: PAGE_SIZE, ...(status && { status }), ...(after && { after }) });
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
    h("header", badge(batch.status), h("h1.line", brief(batch.goal ?? "Batch")), batchControls(batch)),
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
  const names = [h("th.number", "Row"), h("th", "Status"), h("th", "Columns and outcome")];
  const head = h("tr", names, h("th.number", "Tokens"), h("th.number", "Cost"));
  return [
    h(".filters", choices("Status", options, status, choose)),
    page.rows.length
      ? h("table.goals.card", h("thead", head), h("tbody", page.rows.map(row)))
      : h("p.empty", "No row matches."),
    h("nav.pages", after && link("← First rows", null), page.next && link("Later rows →", page.next)),
  ];
}

function row(result) {
  const columns = dotted(...Object.entries(result.columns).map(([name, cell]) => `${name}: ${asText(cell)}`));
  return h(
    "tr",
    { key: result.row },
    h("td.number.quiet", figure(result.row)),
    h("td", badge(result.status.replace("_", " "))),
    h(
      "td.about",
      result.goal_id && h("a.line", { href: goalAddress(result.goal_id) }, brief(columns) || result.goal_id),
      h(
        ".notes",
        result.partial && h("span.attention", "partial"),
        result.error && h("span.error.line", brief(result.error)),
        result.answer !== null && h("span.line", brief(asText(result.answer))),
      ),
    ),
    h("td.number.tokens", tokens(result.usage)),
    h("td.number", cost(result.usage)),
  );
}
