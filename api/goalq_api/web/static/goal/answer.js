// A goal's answer. Text is shown as Markdown, which the server has parsed into elements.

import { get, goalPath } from "../api.js";
import { button, choices, value } from "../components.js";
import { attempt } from "../dialog.js";
import { h } from "../dom.js";
import { asText, hasEnded } from "../format.js";

// A longer answer starts cut to the window's height, so that the rest of the page stays within reach.
const [SHORT_CHARACTERS, SHORT_LINES] = [1500, 20];
const UNFOLDED_CHARACTERS = 200_000;
const COPIED_MS = 2000;
const FORMS = [
  [false, "formatted"],
  [true, "as written"],
];

/** The elements of the goal's answer, as {text, elements}. `earlier` is reused if it is of the same text. */
export async function formattedAnswer(goal, earlier, signal) {
  if (typeof goal.answer !== "string") return null;
  if (earlier?.text === goal.answer) return earlier;
  return { text: goal.answer, ...(await get(goalPath(goal.id, "answer", "elements"), signal)) };
}

export function answerCard({ goal, formatted, chosen, choose }) {
  const text = asText(goal.answer, 2);
  const elements = formatted?.text === goal.answer && formatted.elements;
  const long = text.length > SHORT_CHARACTERS || text.split("\n").length > SHORT_LINES;
  const copy = () =>
    attempt("The answer was not copied", async () => {
      await toClipboard(text);
      choose({ copied: true });
      setTimeout(() => choose({ copied: false }), COPIED_MS);
    });
  const unfold = ({ target }) => {
    choose({ wholeAnswer: !chosen.wholeAnswer });
    if (!chosen.wholeAnswer) target.scrollIntoView({ block: "nearest" });
  };
  return h(
    "section.outcome.answer.card",
    { "data-status": goal.status, "aria-label": "Answer", class: long && !chosen.wholeAnswer && "folded" },
    h(
      "header",
      h("h2", "Answer"),
      elements && choices("Form", FORMS, Boolean(chosen.asWritten), (asWritten) => choose({ asWritten })),
      button(chosen.copied ? "Copied" : "Copy", copy),
    ),
    elements && !chosen.asWritten
      ? h(".value.markdown", elements.map(element))
      : value(goal.answer, UNFOLDED_CHARACTERS),
    long && button(chosen.wholeAnswer ? "Show less" : "Show all", unfold, "plain"),
  );
}

/** The text that a model has written so far, if the goal is still running. */
export function arrivingAnswer({ goal, history }) {
  if (!history.answer || hasEnded(goal)) return null;
  return h(
    "section.outcome.answer.folded.card",
    { "data-status": "running", "aria-label": "Answer so far", "aria-busy": "true" },
    h("h2", "Answer so far"),
    value(history.answer, UNFOLDED_CHARACTERS),
  );
}

/** The server sends only tags that its Markdown has, and only web and mail addresses. */
function element(node) {
  if (typeof node === "string") return node;
  const { tag, href, start, align, children } = node;
  const link = href && { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return h(tag, { ...link, start, class: align }, children.map(element));
}

async function toClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that is served over plain HTTP, from another machine, has no `clipboard`.
  const give = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", give, { once: true });
  if (!document.execCommand("copy")) throw new Error("The browser refused. Select the text and copy it.");
}
