// What a goal was submitted with besides its text: its instructions, context, tools and limits.

import { value } from "../components.js";
import { h } from "../dom.js";
import { asText } from "../format.js";

// The page shows these in places of their own.
const SHOWN_ELSEWHERE = ["goal", "model", "queue", "metadata", "follows", "files"];
const LONG = { instructions: "Instructions", context: "Context", untrusted_input: "Untrusted input" };

/** A fold for each long field, and one for all the short ones. */
export function settings(fields) {
  const fold = (title, content) => h("details", { key: title }, h("summary", title), content);
  const short = Object.entries(fields).filter(([name]) => !(name in LONG) && !SHOWN_ELSEWHERE.includes(name));
  const facts = short.map(([name, given]) => [h("dt", name), h("dd", asText(given))]);
  return h(
    ".settings",
    Object.entries(LONG).map(([name, title]) => name in fields && fold(title, value(fields[name]))),
    short.length > 0 && fold("Settings", h("dl.facts", facts)),
  );
}
