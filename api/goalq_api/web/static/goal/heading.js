// What was asked, and what came of it.

import { goalPath, request } from "../api.js";
import { attempt } from "../dialog.js";
import { h } from "../dom.js";
import { badge, button, metadataChips, value } from "../components.js";
import { brief, count, dotted, moment } from "../format.js";
import { goalControls } from "./controls.js";

const TITLE_ROOM = 160;

export function heading(goal) {
  return h(
    "header.heading",
    h(
      ".about",
      h("h1", brief(goal.goal, TITLE_ROOM) || goal.id),
      h(
        ".notes",
        badge(goal.status),
        goal.partial && h("span.attention", "partial: it went on without a step that failed"),
        h(
          "span",
          { title: goal.created_at },
          dotted(`submitted ${moment(goal.created_at)}`, `queue ${goal.queue}`),
        ),
        h("span.id", goal.id),
        metadataChips(goal.metadata),
      ),
      goal.goal.length > TITLE_ROOM && h("details", h("summary", "The whole goal"), value(goal.goal)),
    ),
    goalControls(goal),
  );
}

export function outcome(goal) {
  const section = (title, status, content) =>
    h("section.outcome.card", { "data-status": status, "aria-label": title }, h("h2", title), content);
  const code = goal.error_code && h("p.id.quiet", goal.error_code);
  return h(
    ".outcomes",
    goal.error && section("Why it stopped", goal.status, [value(goal.error), code]),
    goal.status === "completed" && section("Answer", goal.status, value(goal.answer)),
    goal.artifacts.length > 0 &&
      section(
        "Files",
        null,
        h(
          ".actions",
          goal.artifacts.map((file) => download(goal, file)),
        ),
      ),
  );
}

function download(goal, { name, size }) {
  const save = async () => {
    const response = await request(goalPath(goal.id, "artifacts", name));
    // A tool chose the file's type. As a page, it would run with this page's key.
    const href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  };
  return button(`${name} (${count(size, "byte")})`, () => attempt("The file was not saved", save));
}
