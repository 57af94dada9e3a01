// Outcomes and cost at a glance. Each figure leads to its goals.

import { get, now } from "../api.js";
import { choices, faultBanner } from "../components.js";
import { draw, h } from "../dom.js";
import { brief, cost, count, dotted, figure, percent, tokenCount } from "../format.js";
import { filterFor } from "../metadata_filter.js";
import { poll } from "../refresh.js";
import { goalsAddress, overviewAddress } from "../routes.js";
import { dayChart, ranking } from "./charts.js";

const DAY_MS = 86_400_000;
const PERIODS = ["7", "30", "90"];
const OUTCOMES = ["completed", "partial", "failed", "cancelled"];
const NAMELESS = ["(other)", "(erased)"];

const date = (ms) => new Date(ms).toISOString().slice(0, 10);
const onDay = ({ key }) => ({ since: key, until: date(Date.parse(key) + DAY_MS) });
const ended = (row, outcome) => row[outcome] ?? row.goals - row.partial - row.failed - row.cancelled;
const money = (amount, currency) => cost({ model_calls: 1, cost: amount, currency });
const spent = (row) => Object.entries(row.costs).map(([currency, amount]) => money(amount, currency)).join(" + ");

export function showOverview(main, query, signal) {
  document.title = "Overview · goalq";
  const days = PERIODS.includes(query.days) ? query.days : "30";
  const since = () => date(now() - (days - 1) * DAY_MS);
  const choose = (chosen) => (location.hash = overviewAddress({ days: chosen }));
  const options = PERIODS.map((period) => [period, `${period} days`]);
  const show = (found, fault) =>
    draw(
      main,
      h("h1.unseen", "Overview"),
      h(".filters", choices("Period", options, days, choose), h("small", "Days are in UTC.")),
      faultBanner(fault, found),
      found && body(found, since()),
    );
  poll(() => get(`v1/overview?since=${since()}`, signal), show, () => 15_000, signal);
}

function body(found, since) {
  const link = (filter) => goalsAddress({ ...filter, since });
  const counted = (title, counts, noun, filter) =>
    ranking(
      title,
      counts.map(({ key, count: size }) => ({ name: key, size, text: count(size, noun), href: link(filter(key)) })),
    );
  const dearest = Object.entries(found.dearest).map(([name, rows]) => dearestBy(name, rows, link));
  return [
    h(".overview", outcomes(found, link), costs(found)),
    h(
      ".overview.rankings",
      counted("Causes of failure", found.failure_causes, "goal", (cause) => ({ status: "failed", cause })),
      counted("Causes of partial", found.partial_causes, "goal", (cause) => ({ status: "partial", cause })),
      counted("Tools that fail most", found.tool_errors, "error", (failed_tool) => ({ failed_tool })),
      dearest.length
        ? dearest
        : ranking("Dearest customers", [], 'Name their key in goalq.toml: [usage] metadata = ["customer"]'),
    ),
  ];
}

function outcomes({ total, days }, link) {
  const share = (status) =>
    h(
      "a.badge",
      { "data-status": status, href: link({ status }) },
      `${figure(ended(total, status))} ${status} · ${percent(ended(total, status), total.goals)}`,
    );
  const parts = (day) =>
    OUTCOMES.map((status) => ({
      status,
      size: ended(day, status),
      text: `${figure(ended(day, status))} ${status}`,
      href: goalsAddress({ status, ...onDay(day) }),
    }));
  return dayChart("Goals by outcome", count(total.goals, "goal"), OUTCOMES.map(share), days, parts, figure);
}

/** A chart for each currency, or one of tokens if no price is known. */
function costs({ total, days }) {
  const notes = dotted(
    count(tokenCount(total), "token"),
    total.cached_tokens && `${percent(total.cached_tokens, total.prompt_tokens)} of input cached`,
    total.unpriced_calls && `${count(total.unpriced_calls, "call")} with no price`,
    total.lost_calls && `${count(total.lost_calls, "lost call")}, which may be billed`,
  );
  const chart = (title, amount, format) => {
    const parts = (day) => [
      { status: "running", size: amount(day), text: format(amount(day)), href: goalsAddress(onDay(day)) },
    ];
    return dayChart(title, format(amount(total)), notes, days, parts, format);
  };
  const priced = Object.keys(total.costs).map((currency) =>
    chart("Cost by day", (row) => row.costs[currency] ?? 0, (amount) => money(amount, currency)),
  );
  return priced.length ? priced : chart("Tokens by day", tokenCount, figure);
}

/** A row that sums many values comes last, and does not set the scale of the bars. */
function dearestBy(name, rows, link) {
  const isNamed = (row) => !NAMELESS.includes(row.key);
  const isPriced = rows.every((row) => row.cost === 0 || (row.currency && row.currency === rows[0].currency));
  const entry = (row) => ({
    name: brief(row.key, 80) || '""',
    size: !isNamed(row) ? 0 : isPriced ? row.cost : tokenCount(row),
    text: dotted(spent(row) || count(tokenCount(row), "token"), count(row.goals, "goal")),
    href: isNamed(row) && link({ metadata: filterFor(name, row.key) }),
  });
  return ranking(`Dearest by ${name}`, [...rows].sort((a, b) => isNamed(b) - isNamed(a)).map(entry));
}
