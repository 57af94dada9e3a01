// A goal's answer. Text is shown as Markdown.

import { button, choices, value } from "../components.js";
import { attempt } from "../dialog.js";
import { h } from "../dom.js";
import { asText, hasEnded } from "../format.js";
import { markdown } from "./markdown.js";

// A longer answer starts cut to the window's height, so that the rest of the page stays within reach.
const [SHORT_CHARACTERS, SHORT_LINES] = [1500, 20];
const UNFOLDED_CHARACTERS = 200_000;
const COPIED_MS = 2000;
const FORMS = [
  [false, "formatted"],
  [true, "as written"],
];

export function answerCard({ goal, formatted, chosen, choose }) {
  const text = asText(goal.answer, 2);
  const elements = formatted.get(goal.answer);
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
    elements && !chosen.asWritten ? markdown(elements) : value(goal.answer, UNFOLDED_CHARACTERS),
    long && button(chosen.wholeAnswer ? "Show less" : "Show all", unfold, "plain"),
  );
}

/** The text that a model has written so far, if the goal is still running. */
export function arrivingAnswer({ goal, history, arriving }) {
  if (!history.answer || hasEnded(goal)) return null;
  const [[text, elements] = []] = arriving;
  const formatted = history.answer.startsWith(text) && markdown(elements);
  return h(
    "section.outcome.answer.card",
    { "data-status": "running", "aria-label": "Answer so far", "aria-busy": "true" },
    h("h2", "Answer so far"),
    h(".following", { tabindex: 0 }, formatted || value(history.answer, UNFOLDED_CHARACTERS)),
  );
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
