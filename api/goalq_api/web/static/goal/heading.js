// What was asked, and what came of it.

import { goalPath, request } from "../api.js";
import { ROWS_ON_A_PAGE } from "../batch/page.js";
import { attempt } from "../dialog.js";
import { h } from "../dom.js";
import { badge, button, metadataChips, value } from "../components.js";
import { brief, count, dotted, moment } from "../format.js";
import { batchAddress, goalAddress } from "../routes.js";
import { answerCard, arrivingAnswer } from "./answer.js";
import { goalControls } from "./controls.js";
import { settings } from "./settings.js";

const TITLE_ROOM = 160;

export function heading({ goal, conversation, fields }) {
  return h(
    "header.heading",
    h(
      ".about",
      h("h1", brief(goal.goal, TITLE_ROOM) || goal.id),
      h(
        ".notes",
        badge(goal.status),
        goal.stopping && h("span.attention", "a call that had started is still running"),
        partialNote(goal),
        h(
          "span",
          { title: goal.created_at },
          dotted(
            `submitted ${moment(goal.created_at)}`,
            `queue ${goal.queue}`,
            goal.template && `template ${goal.template}`,
            fields?.model && `model ${fields.model}`,
          ),
        ),
        h("span.id", goal.id),
        batchLink(goal),
        relatives(goal, conversation),
        metadataChips(goal.metadata),
      ),
      goal.goal.length > TITLE_ROOM && h("details", h("summary", "The whole goal"), value(goal.goal)),
      fields && settings(fields),
    ),
    goalControls(goal),
  );
}

/** Until a goal has completed, it may still fail for the step that it went on without. */
function partialNote({ status, partial, missing }) {
  const why = missing.length ? "something was not done" : "it went on without a step that failed";
  return partial && status === "completed" && h("span.attention", `partial: ${why}`);
}

/** A row's id is its batch's and a number. A follow-up inherits the metadata, but is no row. */
function batchLink({ id, metadata }) {
  const [, batch, row] = id.match(/^(.*)-(\d+)$/) ?? [];
  if (!batch || batch !== metadata.batch) return null;
  const after = Math.floor((row - 1) / ROWS_ON_A_PAGE) * ROWS_ON_A_PAGE;
  return h("a", { href: batchAddress(batch, { after }) }, `← row ${row} of its batch`);
}

function relatives({ follows, followed_by: later }, conversation) {
  const link = (id, label) => h("a", { href: goalAddress(id), title: id }, label);
  return [
    conversation?.goals.some(({ id }) => id === follows) && link(follows, "← earlier goal"),
    later.map((id, index) => link(id, `follow-up${later.length > 1 ? ` ${index + 1}` : ""} →`)),
  ];
}

export function outcome(page) {
  const { goal } = page;
  const section = (title, status, content) =>
    h("section.outcome.card", { "data-status": status, "aria-label": title }, h("h2", title), content);
  const code = goal.error_code && h("p.id.quiet", goal.error_code);
  return h(
    ".outcomes",
    goal.error && section("Why it stopped", goal.status, [value(goal.error), code]),
    goal.stalled_by && section("Why it cannot go on", "failed", value(goal.stalled_by)),
    goal.status === "completed" && [
      goal.missing.length > 0 &&
        section(
          "Not done",
          "waiting",
          h(
            "ul",
            goal.missing.map((item) => h("li", item)),
          ),
        ),
      answerCard(page),
    ],
    arrivingAnswer(page),
    goal.artifacts.length + Object.keys(goal.left_out).length > 0 &&
      section("Files", null, [
        h(
          ".actions",
          goal.artifacts.map((file) => download(goal, file)),
        ),
        Object.entries(goal.left_out).flatMap(([name, parts]) => parts.map((part) => h("p.quiet", `${name}: ${part}`))),
      ]),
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
