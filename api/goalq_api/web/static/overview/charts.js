// The Overview's two kinds of chart. Every bar is a link.

import { h } from "../dom.js";
import { sum } from "../format.js";

const share = (size, whole) => `${(100 * size) / (whole || 1)}%`;

/** A column for each day. `parts(day)` gives its pieces from the bottom up, as {status, size, text, href}. */
export function dayChart(title, total, notes, days, parts, format) {
  const highest = Math.max(0, ...days.map((day) => sum(parts(day), (part) => part.size)));
  const piece = (day, { status, size, text, href }) => {
    const label = `${day.key}: ${text}`;
    const style = { height: share(size, highest) };
    return size > 0 && h("a", { href, "data-status": status, title: label, "aria-label": label, style });
  };
  return h(
    "section.card",
    { "aria-label": title },
    h("header", h("h2", title), h("b", total)),
    h(".notes", notes),
    h("small", highest ? format(highest) : "Nothing in this period"),
    h(".days", days.map((day) => h("", parts(day).map((part) => piece(day, part))))),
    h(".dates", [0, days.length >> 1, -1].map((place) => h("small", days.at(place)?.key.slice(5)))),
  );
}

/** A list with bars. Each entry is {name, size, text, href}. */
export function ranking(title, entries, ifNone = "None in this period.") {
  const largest = Math.max(...entries.map((entry) => entry.size));
  const line = ({ name, size, text, href }) =>
    h(
      "li",
      h(
        href ? "a" : "div",
        { href },
        h("span.line", name),
        h("span.number.quiet", text),
        h("span.share", { style: { width: share(size, largest) } }),
      ),
    );
  return h(
    "section.card",
    { "aria-label": title },
    h("h2", title),
    entries.length ? h("ol.ranking", entries.map(line)) : h("p.quiet", ifNone),
  );
}
